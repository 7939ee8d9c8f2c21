#pragma once

#include <cstddef>
#include <string_view>
#include <type_traits>

#include <gtest/gtest.h>

#include "topo/base/library.hpp"

/// Holds our declarations of a vendor's functions against its own header, at compile time. A test
/// that is built passes, and one whose header is absent is reported as skipped.
namespace ft::test {

template <typename Type>
concept Complete = requires {
    sizeof(Type);
};

// NOLINTBEGIN(bugprone-sizeof-expression): the sizes of pointers are meant
/// Whether the two travel alike in a call, and point to things of one size.
template <typename Ours, typename Theirs>
constexpr bool is_alike() {
    if constexpr (std::is_pointer_v<Ours> && std::is_pointer_v<Theirs>) {
        using A = std::remove_pointer_t<Ours>;
        using B = std::remove_pointer_t<Theirs>;
        if constexpr (std::is_object_v<A> && std::is_object_v<B> && Complete<B>)
            return sizeof(A) == sizeof(B);
        return true;
    }
    return sizeof(Ours) == sizeof(Theirs) && std::is_pointer_v<Ours> == std::is_pointer_v<Theirs>;
}

// NOLINTEND(bugprone-sizeof-expression)

template <typename Result, typename... Ours, typename Their, typename... Theirs>
constexpr bool matches(Symbol<Result(Ours...)> /*ours*/, Their (* /*theirs*/)(Theirs...)) {
    return sizeof(Result) == sizeof(Their) && (is_alike<Ours, Theirs>() && ...);
}

}  // namespace ft::test

#define SPELLED(name) #name
#define EXPANDED(name) SPELLED(name)

/// The header's macros give the name its version suffix.
#define SAME_FUNCTION(ours, theirs)                                    \
    static_assert(std::string_view((ours).name) == EXPANDED(theirs) && \
                  ft::test::matches(ours, static_cast<decltype(&(theirs))>(nullptr)))
#define SAME_VALUE(ours, theirs) \
    static_assert(static_cast<long long>(ours) == static_cast<long long>(theirs))
#define SAME_MEMBER(ours, member, theirs, their_member) \
    static_assert(offsetof(ours, member) == offsetof(theirs, their_member))

#pragma once

#include <cerrno>
#include <cstdint>
#include <exception>

#include <rdma/fabric.h>
#include <rdma/fi_errno.h>

#include "prov/provider_abi.hpp"
#include "topo/base/cancellation.hpp"

/// The provider and the hook are two modules, since libfabric takes one from each file. Each links
/// its own copy of this folder's code.
namespace ft::prov {

inline constexpr const char* provider_name = "ofi_fabtopo";

/// The newest API that has been tested. A later one may add to fi_mr_attr, which we copy.
inline constexpr std::uint32_t newest_api = FI_VERSION(2, 6);

/// What this module gave libfabric, which writes into it.
fi_provider& self() noexcept;

/// Without `getinfo` it is a hook.
fi_provider describe_module(const char* name, decltype(fi_provider::getinfo) getinfo,
                            decltype(fi_provider::fabric) fabric) noexcept;

/// Keeps exceptions from libfabric's frames, and the thread from being cancelled. Only allocations
/// throw here.
template <typename Work>
int guarded(const Work& work) noexcept {
    const NoCancellation no_cancellation;
    try {
        return work();
    } catch (const std::exception& error) {
        FI_WARN(&self(), FI_LOG_CORE, "%s\n", error.what());
        return -FI_ENOMEM;
    }
}

/// Marks this thread as being inside a call that may come back to us through libfabric.
class ReentryGuard {
public:
    explicit ReentryGuard(bool& mark) noexcept : mark_(mark), was_(mark) { mark = true; }
    ReentryGuard(const ReentryGuard&) = delete;
    ReentryGuard& operator=(const ReentryGuard&) = delete;
    ~ReentryGuard() { mark_ = was_; }

    [[nodiscard]] bool is_nested() const noexcept { return was_; }

private:
    bool& mark_;
    bool was_;
};

}  // namespace ft::prov

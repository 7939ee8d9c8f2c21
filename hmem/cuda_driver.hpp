#pragma once

#include <cerrno>

#include "hmem/cuda_abi.hpp"
#include "topo/base/error.hpp"

namespace ft::cuda {

/// Calls CUDA's driver API, and turns its failures into Errors.
class Driver {
public:
    explicit Driver(const Library& library) : library_(library) {}

    [[nodiscard]] const Library& library() const noexcept { return library_; }

    [[nodiscard]] Error error_of(Result result, const char* function, int code = EIO) const {
        const char* name = nullptr;
        if (auto* const name_of_error = library_.find(error_name)) name_of_error(result, &name);
        return {result == out_of_memory ? ENOMEM : code, "{} gives {} ({})", function,
                name != nullptr ? name : "an unknown error", result};
    }

    void check(Result result, const char* function, int code = EIO) const {
        if (result != success) throw error_of(result, function, code);
    }

    template <typename Signature, typename... Args>
    void call(Signature* function, Symbol<Signature> symbol, Args... args) const {
        check(function(args...), symbol.name);
    }
    template <typename Signature, typename... Args>
    void call(Symbol<Signature> symbol, Args... args) const {
        call(library_.need(symbol), symbol, args...);
    }

private:
    Library library_;
};

}  // namespace ft::cuda

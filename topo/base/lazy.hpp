#pragma once

#include <atomic>
#include <memory>

namespace ft {

/// A value that is made when first asked for. It has no lock for a forked child to inherit, so
/// threads that ask at the same time each make one, and all get the first that is finished.
template <typename Value>
class Lazy {
public:
    Lazy() = default;
    Lazy(const Lazy&) = delete;
    Lazy& operator=(const Lazy&) = delete;
    ~Lazy() { delete peek(); }

    /// `make` returns a unique_ptr. If it throws or gives null, the next call tries again.
    template <typename Make>
    Value* get(Make make) const {
        Value* present = peek();
        if (present != nullptr) return present;
        std::unique_ptr<Value> made = make();
        return value_.compare_exchange_strong(present, made.get()) ? made.release() : present;
    }

    /// Null until it is made.
    [[nodiscard]] Value* peek() const noexcept { return value_.load(std::memory_order_acquire); }

private:
    mutable std::atomic<Value*> value_ = nullptr;
};

}  // namespace ft

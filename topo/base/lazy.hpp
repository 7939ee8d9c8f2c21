#pragma once

#include <atomic>
#include <memory>
#include <mutex>

namespace ft {

/// A value that the first thread to ask makes, and that all then read without a lock.
template <typename Value>
class Lazy {
public:
    /// `make` returns a unique_ptr. If it throws or gives null, the next call tries again.
    template <typename Make>
    Value* get(Make make) const {
        if (Value* const value = peek()) return value;
        const std::lock_guard lock(mutex_);
        if (!owned_) owned_ = make();
        ready_.store(owned_.get(), std::memory_order_release);
        return owned_.get();
    }

    /// Null until it is made.
    [[nodiscard]] Value* peek() const noexcept { return ready_.load(std::memory_order_acquire); }

private:
    mutable std::mutex mutex_;
    mutable std::unique_ptr<Value> owned_;
    mutable std::atomic<Value*> ready_ = nullptr;
};

}  // namespace ft

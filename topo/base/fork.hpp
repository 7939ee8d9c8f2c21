// A forked child has only the thread that forked, so it keeps forever any lock that another thread
// held. docs/architecture.md has the rules that follow from this.
#pragma once

namespace ft {

/// While it lives, fork() in another thread waits. It is for short work under a lock that a child
/// needs: a mutex of ours, or the dynamic loader's. It is never for a discovery or a registration.
/// Threads do not wait for each other, and may nest it.
class ForkDelay {
public:
    ForkDelay() noexcept;
    ForkDelay(const ForkDelay&) = delete;
    ForkDelay& operator=(const ForkDelay&) = delete;
    ~ForkDelay();
};

/// It is one higher in a child than in its parent. Unlike getpid(), it makes no system call.
unsigned fork_generation() noexcept;

}  // namespace ft

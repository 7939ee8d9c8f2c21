#pragma once

#include <pthread.h>

namespace ft {

/// While it lives, pthread_cancel() does not act on this thread. A request waits for the thread's
/// next cancellation point. Acting on it would unwind the stack through destructors and through
/// other libraries' C code, which aborts the process or leaves their locks held.
class NoCancellation {
public:
    NoCancellation() noexcept { pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &before_); }
    NoCancellation(const NoCancellation&) = delete;
    NoCancellation& operator=(const NoCancellation&) = delete;
    ~NoCancellation() { pthread_setcancelstate(before_, nullptr); }

private:
    int before_ = PTHREAD_CANCEL_ENABLE;
};

}  // namespace ft

#include "topo/base/signal_handlers.hpp"

#include <dlfcn.h>
#include <link.h>

#include <algorithm>

#include "topo/base/library.hpp"

namespace ft {
namespace {

/// False also for code whose library is no longer loaded.
bool is_code_of(const std::vector<std::string>& files, void (*handler)(int)) noexcept {
    Dl_info place{};
    void* object = nullptr;
    return dladdr1(reinterpret_cast<void*>(handler), &place, &object, RTLD_DL_LINKMAP) != 0 &&
           std::ranges::count(files, static_cast<link_map*>(object)->l_name) != 0;
}

}  // namespace

KeptSignalHandlers::KeptSignalHandlers() : files_before_(loaded_files()) {
    for (int number = 1; number < NSIG; ++number)
        sigaction(number, nullptr, &actions_before_[static_cast<std::size_t>(number)]);
}

KeptSignalHandlers::~KeptSignalHandlers() {
    for (int number = 1; number < NSIG; ++number) {
        const struct sigaction& before = actions_before_[static_cast<std::size_t>(number)];
        struct sigaction now {};
        sigaction(number, nullptr, &now);
        if (now.sa_handler != before.sa_handler && now.sa_handler != SIG_DFL &&
            now.sa_handler != SIG_IGN && !is_code_of(files_before_, now.sa_handler))
            sigaction(number, &before, nullptr);
    }
}

}  // namespace ft

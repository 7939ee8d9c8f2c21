#include "topo/base/signal_handlers.hpp"

#include <dlfcn.h>
#include <link.h>

#include <algorithm>

#include "topo/base/libfabric.hpp"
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

/// libfabric is left out, since the shm provider of 1.15 sets handlers in the first fi_getinfo().
std::vector<std::string> loaded_files_but_libfabric() {
    std::vector<std::string> files = loaded_files();
    if (const std::optional<LoadedFile> libfabric = loaded_libfabric())
        std::erase(files, libfabric->name);
    return files;
}

}  // namespace

KeptSignalHandlers::KeptSignalHandlers() : programs_files_(loaded_files_but_libfabric()) {
    for (int number = 1; number < NSIG; ++number)
        sigaction(number, nullptr, &actions_before_[static_cast<std::size_t>(number)]);
}

KeptSignalHandlers::~KeptSignalHandlers() {
    for (int number = 1; number < NSIG; ++number) {
        const struct sigaction& before = actions_before_[static_cast<std::size_t>(number)];
        struct sigaction now {};
        sigaction(number, nullptr, &now);
        if (now.sa_handler != before.sa_handler && now.sa_handler != SIG_DFL &&
            now.sa_handler != SIG_IGN && !is_code_of(programs_files_, now.sa_handler))
            sigaction(number, &before, nullptr);
    }
}

}  // namespace ft

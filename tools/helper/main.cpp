// fabtopo-helper: answers the library's questions on a socket, until that is closed.
#include <fcntl.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <exception>

#include "tools/helper/answers.hpp"
#include "topo/base/atomic_file.hpp"
#include "topo/model/provider.hpp"

namespace ft::helper {
namespace {

void prepare_process() {
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    fcntl(socket_descriptor, F_SETFD, FD_CLOEXEC);
    // A crash is reported to the caller, and must leave no files in its folder. The two libraries
    // of libfabric's psm providers would write one, and turn the signal into an exit status.
    const rlimit no_core{0, 0};
    setrlimit(RLIMIT_CORE, &no_core);
    setenv("IPATH_NO_BACKTRACE", "1", 1);
    setenv("HFI_NO_BACKTRACE", "1", 1);
    // We use none of hwloc's plugins, and loading them also loads the vendors' runtimes.
    setenv("HWLOC_PLUGINS_PATH", "/dev/null", 1);
}

/// libfabric reads its variables once, so one helper takes questions of one kind only.
void prepare_libfabric(Topic topic) {
    if (topic == Topic::live_machine) {
        // The same NICs are listed, without starting CUDA or ROCr or allocating on a GPU.
        setenv("FI_HMEM", "system", 1);
    } else if (topic == Topic::takes_iface) {
        unsetenv("FI_PROVIDER");  // it would hide the providers that tell about the build
    } else if (topic == Topic::probe || topic == Topic::survey) {
        // Shared memory would pass a broken NIC, so these win over what the user has set.
        for (const auto& [variable, value] : provider_column(&ProviderRow::use_nic_within_host)) {
            if (variable != nullptr) setenv(variable, value, 1);
        }
        // rxm sizes its queues by this, and some devices refuse the default.
        setenv("FI_UNIVERSE_SIZE", "4", 0);
    }
}

void serve() {
    std::string received;
    std::array<char, 65536> block{};
    for (;;) {
        const ssize_t count = read(socket_descriptor, block.data(), block.size());
        if (count < 0 && errno == EINTR) continue;
        if (count <= 0) return;
        received.append(block.data(), static_cast<std::size_t>(count));
        std::string_view rest = received;
        if (const auto question = take_field(rest)) {
            received.clear();  // the next question comes only after the reply
            write_all(socket_descriptor, pack_fields({reply_to(*question, prepare_libfabric)}));
        }
    }
}

}  // namespace
}  // namespace ft::helper

int main() {
    struct stat status {};
    if (fstat(ft::helper::socket_descriptor, &status) != 0 || !S_ISSOCK(status.st_mode)) {
        static_cast<void>(std::fputs(
            "fabtopo-helper is started by libfabtopo and by fabtopo; see fabtopo(7)\n", stderr));
        return 2;
    }
    int exit_status = 0;
    try {
        ft::helper::prepare_process();
        ft::helper::serve();
    } catch (const std::exception& error) {
        static_cast<void>(std::fprintf(stderr, "%s\n", error.what()));
        exit_status = 1;
    }
    static_cast<void>(std::fflush(nullptr));
    _exit(exit_status);  // without the libraries' destructors, which are slow and can hang
}

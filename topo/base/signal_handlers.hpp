#pragma once

#include <array>
#include <csignal>
#include <string>
#include <vector>

namespace ft {

/// When it ends, it puts back each signal handler that libfabric, or a library loaded meanwhile,
/// has replaced with one of its own. A handler that the program sets meanwhile stays.
class KeptSignalHandlers {
public:
    KeptSignalHandlers();
    KeptSignalHandlers(const KeptSignalHandlers&) = delete;
    KeptSignalHandlers& operator=(const KeptSignalHandlers&) = delete;
    ~KeptSignalHandlers();

private:
    std::vector<std::string> programs_files_;
    std::array<struct sigaction, NSIG> actions_before_{};
};

}  // namespace ft

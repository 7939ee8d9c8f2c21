// Finds the helper, and puts one question to it.
#pragma once

#include <chrono>
#include <optional>
#include <string>
#include <string_view>

#include "topo/formats/helper_protocol.hpp"
#include "topo/model/machine.hpp"

namespace ft::helper {

/// The helper's file, in the folder fabtopo-helper beside the library. The command, which holds
/// the library's code itself, looks there from its own place. So an installation can be moved.
const std::string& program_path();

/// For a program of our own. Where the helper's work has to be done in this process, libfabric is
/// then loaded for it. The library never loads libfabric into its caller.
void allow_loading_libfabric() noexcept;

[[nodiscard]] bool is_helper_process() noexcept;

/// Throws an Error if this process is a helper. Our provider or a preloaded library may open a
/// topology there, and each helper would start the next.
void refuse_within_helper();

/// A question for the libfabric that this process has loaded, or else for the installed one.
Question question_about(Topic topic, Fields fields = {});

/// Reads a number of seconds. Throws an Error if it is no sensible time limit.
std::chrono::milliseconds parse_time_limit(std::string_view text);

/// That of FABTOPO_TIMEOUT. Throws an Error if the variable is bad.
std::chrono::milliseconds default_time_limit();

struct Answer {
    Fields fields;
    /// Empty unless the helper's code ran in this process, or without this process's libfabric.
    std::string warning{};

    /// The machine in the first field, with the warning among its own.
    [[nodiscard]] Machine machine() const;
};

/// Starts a helper for this question. The default limit is that of FABTOPO_TIMEOUT. Throws an Error
/// with the cause if the helper fails, dies (EIO) or hangs (ETIMEDOUT).
Answer ask(Topic topic, Fields fields = {},
           std::optional<std::chrono::milliseconds> limit = std::nullopt);

}  // namespace ft::helper

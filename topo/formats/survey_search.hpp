// Finds one host in a survey's file, and parses no other.
#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "topo/model/survey.hpp"

namespace ft {

inline constexpr std::uint64_t max_survey_bytes = std::uint64_t{1} << 32U;

/// What a host knows of itself. Its NICs' addresses count for more than its name, which differs in
/// a pod and may be that of other hosts too.
struct HostKey {
    std::string name{};
    std::vector<std::string> addresses{};
};

/// Gives up to `count` bytes of a file from `offset` on, and none at its end.
using ReadAt = std::function<std::string(std::uint64_t offset, std::size_t count)>;

/// The survey with that host alone. It has no host if none fits, or several fit equally. Throws an
/// Error that names the line at fault.
Survey find_in_survey(const ReadAt& read_at, std::uint64_t size, const HostKey& key);
Survey find_in_survey(std::string_view bytes, const HostKey& key);

}  // namespace ft

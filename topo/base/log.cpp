#include "topo/base/log.hpp"

#include <algorithm>
#include <array>

#include "topo/base/error.hpp"
#include "topo/base/text.hpp"
#include "topo/base/write_signals.hpp"

namespace ft {
namespace {

constexpr std::array<const char*, 4> level_names{"off", "warn", "info", "debug"};

}  // namespace

LogLevel parse_log_level(std::string_view word) {
    const auto* const found = std::find(level_names.begin(), level_names.end(), lower(trim(word)));
    if (found == level_names.end()) {
        throw Error(EINVAL, "'{}' is not a log level; use off, warn, info or debug", word);
    }
    return static_cast<LogLevel>(found - level_names.begin());
}

void Log::emit(LogLevel level, const std::string& line) const {
    const std::string text = printable(line);
    if (sink_) {
        sink_(level, text);
    } else {
        const char* const name = level_names.at(static_cast<std::size_t>(level));
        write_to_standard_error(fmt::format("fabtopo: {}: {}\n", name, text));
    }
}

}  // namespace ft

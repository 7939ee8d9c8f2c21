#include "prov/machine.hpp"

#include <algorithm>
#include <array>
#include <charconv>
#include <cstdlib>
#include <mutex>
#include <string>
#include <string_view>

#include "prov/module.hpp"
#include "topo/base/write_signals.hpp"

namespace ft::prov {
namespace {

struct TextOption {
    std::string_view variable;
    const char* fabtopo_options::*member;
};

constexpr std::array text_options = std::to_array<TextOption>({
    {"FABTOPO_ACCELERATOR", &fabtopo_options::accelerator},
    {"FABTOPO_INPUT", &fabtopo_options::input},
    {"FABTOPO_OVERLAY", &fabtopo_options::overlay},
    {"FABTOPO_PROVIDER", &fabtopo_options::provider},
    {"FABTOPO_INCLUDE", &fabtopo_options::include},
    {"FABTOPO_EXCLUDE", &fabtopo_options::exclude},
    {"FABTOPO_PIN", &fabtopo_options::pin},
    {"FABTOPO_SCOPE", &fabtopo_options::scope},
    {"FABTOPO_SURVEY", &fabtopo_options::survey},
    {"FABTOPO_WIRING", &fabtopo_options::wiring},
});
constexpr std::string_view host_gbps_variable = "FABTOPO_HOST_GBPS";

thread_local bool opening = false;

/// The hook shares the provider's settings, and fi_param_get() would serve only their owner.
const char* setting(std::string_view variable) {
    return std::getenv(std::string("FI_OFI_").append(variable).c_str());
}

fi_log_level libfabric_level(fabtopo_log_level level) {
    if (level == FABTOPO_LOG_DEBUG) return FI_LOG_DEBUG;
    return level == FABTOPO_LOG_INFO ? FI_LOG_INFO : FI_LOG_WARN;
}

void log_line(void* /*context*/, fabtopo_log_level level, const char* line) {
    FI_LOG(&self(), libfabric_level(level), FI_LOG_CORE, "%s\n", line);
}

/// With FABTOPO_LOG the library's lines go where that variable promises.
void log_through_libfabric(fabtopo_options& options) {
    if (std::getenv("FABTOPO_LOG") != nullptr) return;
    options.log = log_line;
    for (const fabtopo_log_level level : {FABTOPO_LOG_WARN, FABTOPO_LOG_INFO, FABTOPO_LOG_DEBUG}) {
        if (fi_log_enabled(&self(), libfabric_level(level), FI_LOG_CORE) != 0)
            options.log_level = level;
    }
}

bool read_host_gbps(fabtopo_options& options) {
    const char* const given = setting(host_gbps_variable);
    const std::string_view text = given != nullptr ? given : "";
    const auto [end, error] = std::from_chars(text.begin(), text.end(), options.host_gbps);
    return text.empty() || (error == std::errc() && end == text.end());
}

const fabtopo* unreadable(const char* reason) {
    report_failure(
        std::string("cannot read the topology; without ONLY_RAILS, all calls pass through: ") +
        reason);
    return nullptr;
}

const fabtopo* open_topology() {
    const ReentryGuard guard(opening);
    fabtopo_options options{};
    options.size = sizeof options;
    for (const auto& [variable, member] : text_options) options.*member = setting(variable);
    if (!read_host_gbps(options)) return unreadable("FI_OFI_FABTOPO_HOST_GBPS is not a number");
    log_through_libfabric(options);
    // No list is given, so that the plan is the whole machine's whatever the program's hints are.
    fabtopo* opened = nullptr;
    return fabtopo_open(&options, &opened) == 0 ? opened : unreadable(fabtopo_last_error());
}

}  // namespace

void define_library_settings() {
    constexpr std::string_view prefix = "FABTOPO_";
    for (std::size_t index = 0; const auto* const known = fabtopo_setting_at(index); ++index) {
        const std::string_view name = known->name;
        if (name == host_gbps_variable ||
            std::ranges::count(text_options, name, &TextOption::variable) != 0) {
            fi_param_define(&self(), known->name + prefix.size(), FI_PARAM_STRING,
                            "%s It wins over %s.", known->help, known->name);
        }
    }
}

void report_failure(const std::string& line) {
    const NoWriteSignals no_signals;
    fi_log(&self(), FI_LOG_WARN, FI_LOG_CORE, __func__, __LINE__, "%s\n", line.c_str());
}

const fabtopo* topology() {
    if (opening) return nullptr;
    // Unlike a static's guard, glibc's pthread_once starts afresh in a child that is forked
    // meanwhile.
    static std::once_flag once;
    static const fabtopo* opened = nullptr;
    std::call_once(once, [] { opened = open_topology(); });
    return opened;
}

bool is_opening_topology() noexcept { return opening; }

}  // namespace ft::prov

#pragma once

#include <optional>
#include <span>
#include <string>

namespace ft {

enum class Setting {
    input,
    overlay,
    provider,
    include,
    exclude,
    pin,
    scope,
    survey,
    wiring,
    accelerator,
    dmabuf,
    cache,
    host_gbps,
    host_id,
    helper,
    timeout,
    log
};
inline constexpr std::size_t setting_count = static_cast<std::size_t>(Setting::log) + 1;

struct SettingInfo {
    Setting setting;
    const char* name;
    const char* type;
    const char* help;
};

/// Every variable of ours. `fabtopo env` prints this table.
std::span<const SettingInfo> all_settings() noexcept;

const char* name_of(Setting setting) noexcept;

/// The value of any variable, where it is set; it may be empty.
std::optional<std::string> environment(const char* name);

/// What the caller gave, else the setting's variable, else empty.
std::string resolve(Setting setting, const std::optional<std::string>& given = std::nullopt);

}  // namespace ft

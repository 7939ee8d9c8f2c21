#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <string>
#include <string_view>

namespace ft {

/// A `properties` file of KFD's topology: a name and a decimal number on each line.
class KfdProperties {
public:
    /// Throws an Error that names the line at fault.
    explicit KfdProperties(std::string_view text);

    /// 0 where it is absent, which is also how KFD says "unknown".
    [[nodiscard]] std::uint64_t operator[](std::string_view name) const;
    /// Throws an Error if it is absent or exceeds 32 bits.
    [[nodiscard]] std::uint32_t need(std::string_view name) const;

private:
    std::map<std::string, std::uint64_t, std::less<>> values_;
};

}  // namespace ft

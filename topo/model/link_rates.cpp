#include "topo/model/link_rates.hpp"

#include <array>

#include "topo/base/text.hpp"

namespace ft {
namespace {

struct NvlinkRow {
    unsigned first;
    unsigned last;
    std::uint64_t megabytes;
};

// The first match counts.
constexpr std::array nvlink_rows = std::to_array<NvlinkRow>({
    {60, 69, 18'000},
    {86, 86, 12'000},
    {70, 89, 20'000},
    {90, 99, 20'600},
    {100, 129, 40'100},
});

struct XgmiRow {
    std::string_view architecture;
    std::uint64_t megabytes;
};

constexpr std::array xgmi_rows = std::to_array<XgmiRow>({
    {"906", 24'000},
    {"908", 24'000},
    {"90a", 36'000},
    {"910", 36'000},
    {"940", 48'000},
    {"941", 48'000},
    {"942", 48'000},
    {"950", 48'000},
    {"1250", 64'000},
});

}  // namespace

std::optional<Bandwidth> nvlink_rate(unsigned capability) noexcept {
    for (const auto& [first, last, megabytes] : nvlink_rows) {
        if (capability >= first && capability <= last)
            return Bandwidth::reported_megabytes(megabytes);
    }
    return std::nullopt;
}

std::optional<Bandwidth> xgmi_rate(std::string_view architecture) {
    // Features may follow the name: "gfx90a:sramecc+:xnack-".
    std::string name = lower(trim(architecture.substr(0, architecture.find(':'))));
    if (name.starts_with("gfx")) name.erase(0, 3);
    for (const XgmiRow& entry : xgmi_rows) {
        if (entry.architecture == name) return Bandwidth::reported_megabytes(entry.megabytes);
    }
    return std::nullopt;
}

std::optional<Bandwidth> times(std::optional<Bandwidth> rate,
                               std::optional<std::uint32_t> count) noexcept {
    return rate && count ? Bandwidth::reported_gbps(rate->in_gbps() * *count) : std::nullopt;
}

}  // namespace ft

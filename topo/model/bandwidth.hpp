#pragma once

#include <compare>
#include <cstdint>
#include <optional>
#include <string>

namespace ft {

/// A data rate in one direction, kept in whole Mb/s so that equal links from different sources
/// compare equal.
class Bandwidth {
public:
    constexpr Bandwidth() = default;

    static constexpr Bandwidth mbps(std::uint64_t value) noexcept { return Bandwidth(value); }

    /// Nothing for the zero, negative or absurd figures with which sources say "unknown".
    static std::optional<Bandwidth> reported_gbps(double gbps) noexcept;
    static std::optional<Bandwidth> reported_megabytes(std::uint64_t per_second) noexcept {
        return reported_gbps(static_cast<double>(per_second) * 8 / 1000);
    }

    /// What a PCIe link carries after line encoding.
    static std::optional<Bandwidth> pcie(double gigatransfers, unsigned lanes) noexcept;

    [[nodiscard]] constexpr std::uint64_t in_mbps() const noexcept { return mbps_; }
    [[nodiscard]] constexpr std::uint64_t in_bps() const noexcept { return mbps_ * 1'000'000; }
    [[nodiscard]] constexpr double in_gbps() const noexcept {
        return static_cast<double>(mbps_) / 1000;
    }

    /// To the nearest 100 Mb/s from 1 Gb/s on, so that half a link equals a link of half the lanes.
    [[nodiscard]] constexpr Bandwidth speed_class() const noexcept {
        return Bandwidth(mbps_ < 1000 ? mbps_ : (mbps_ + 50) / 100 * 100);
    }

    /// The figure in Gb/s, as people write it: "400", "2.5".
    [[nodiscard]] std::string gbps_text() const;

    constexpr Bandwidth& operator+=(Bandwidth other) noexcept {
        mbps_ += other.mbps_;
        return *this;
    }
    constexpr Bandwidth operator*(std::uint64_t factor) const noexcept {
        return Bandwidth(mbps_ * factor);
    }
    constexpr Bandwidth operator/(std::uint64_t parts) const noexcept {
        return Bandwidth(mbps_ / parts);
    }
    auto operator<=>(const Bandwidth&) const = default;

private:
    constexpr explicit Bandwidth(std::uint64_t value) : mbps_(value) {}

    std::uint64_t mbps_ = 0;
};

/// The lower of two rates, as far as they are known.
constexpr std::optional<Bandwidth> lower_known(std::optional<Bandwidth> a,
                                               std::optional<Bandwidth> b) noexcept {
    return !a || (b && *b < *a) ? b : a;
}

}  // namespace ft

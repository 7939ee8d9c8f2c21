// What ports of one kind usually carry.
#pragma once

#include <algorithm>
#include <string>
#include <unordered_map>
#include <vector>

#include <fmt/format.h>

#include "core/survey/observations.hpp"

namespace ft::survey {

/// A link of half the lanes or half the speed carries at most 63% of a healthy one's traffic.
inline bool is_much_slower(double gbps, double usual_gbps) { return gbps < 0.7 * usual_gbps; }

/// "391 Gb/s", "40.2 Mb/s".
inline std::string rate_text(double gbps) {
    const double figure = gbps < 1 ? gbps * 1000 : gbps;
    return fmt::format("{:.{}f} {}b/s", figure, figure < 100 ? 1 : 0, gbps < 1 ? 'M' : 'G');
}

class Twins {
public:
    void add(const Port& port, double gbps) {
        if (gbps <= 0) return;
        alike(port, port.kind).rates.push_back(gbps);
        if (!port.slot.empty()) alike(port, port.slot).rates.push_back(gbps);
    }

    /// The upper quartile of a port's twins and itself, so that most of them may be slow. It is 0
    /// if none has carried anything. All rates must have been added.
    double usual_gbps(const Port& port) {
        const double of_slot = port.slot.empty() ? 0 : alike(port, port.slot).usual_gbps();
        return std::max(alike(port, port.kind).usual_gbps(), of_slot);
    }

    bool is_low(const Port& port, double gbps) {
        return gbps <= 0 || is_much_slower(gbps, usual_gbps(port));
    }

private:
    struct Alike {
        std::vector<double> rates;
        double quartile_gbps = 0;

        double usual_gbps() {
            if (!rates.empty()) {
                const auto quartile = rates.begin() + std::ssize(rates) * 3 / 4;
                std::ranges::nth_element(rates, quartile);
                quartile_gbps = *quartile;
                rates.clear();
            }
            return quartile_gbps;
        }
    };

    Alike& alike(const Port& port, const std::string& kind_or_slot) {
        return by_memory_[port.accelerator.empty() ? 0 : 1][kind_or_slot];
    }

    std::array<std::unordered_map<std::string, Alike>, 2>
        by_memory_;  // the host's, then a device's
};

}  // namespace ft::survey

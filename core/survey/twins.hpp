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
        if (gbps > 0) of_kind(port).rates.push_back(gbps);
    }

    /// The upper quartile of a port's twins and itself, so that most of them may be slow. It is 0
    /// if none has carried anything. All rates must have been added.
    double usual_gbps(const Port& port) {
        auto& [rates, usual] = of_kind(port);
        if (!rates.empty()) {
            const auto quartile = rates.begin() + std::ssize(rates) * 3 / 4;
            std::ranges::nth_element(rates, quartile);
            usual = *quartile;
            rates.clear();
        }
        return usual;
    }

    bool is_low(const Port& port, double gbps) {
        return gbps <= 0 || is_much_slower(gbps, usual_gbps(port));
    }

private:
    struct Kind {
        std::vector<double> rates;
        double usual_gbps = 0;
    };

    Kind& of_kind(const Port& port) { return kinds_[port.accelerator.empty() ? 0 : 1][port.kind]; }

    std::array<std::unordered_map<std::string, Kind>, 2> kinds_;  // in host and in device memory
};

}  // namespace ft::survey

#pragma once

#include <cstdint>
#include <map>
#include <set>

#include "topo/base/error.hpp"

namespace ft {

/// hwloc 2 drops the objects of an XML file whose PCI domain exceeds 16 bits. So it reads each such
/// domain under a number that the file does not use, and the real one is put back afterwards.
class WideDomains {
public:
    WideDomains() = default;

    /// Takes all the domains of a file. Throws an Error if 16 bits cannot number them.
    explicit WideDomains(const std::set<std::uint32_t>& used) {
        constexpr std::uint32_t widest = 0xffff;
        if (used.size() > widest) throw Error(EINVAL, "more than {} PCI domains", widest);
        std::uint32_t next = widest;
        for (auto wide = used.upper_bound(widest); wide != used.end(); ++wide, --next) {
            while (used.contains(next)) --next;
            for_hwloc_[*wide] = next;
            real_[next] = *wide;
        }
    }

    [[nodiscard]] std::uint32_t for_hwloc(std::uint32_t domain) const {
        return mapped(for_hwloc_, domain);
    }
    [[nodiscard]] std::uint32_t real(std::uint32_t domain) const { return mapped(real_, domain); }

private:
    using Numbers = std::map<std::uint32_t, std::uint32_t>;

    static std::uint32_t mapped(const Numbers& numbers, std::uint32_t domain) {
        const auto found = numbers.find(domain);
        return found != numbers.end() ? found->second : domain;
    }

    Numbers for_hwloc_;
    Numbers real_;
};

}  // namespace ft

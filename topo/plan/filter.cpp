#include "topo/plan/filter.hpp"

#include <fnmatch.h>

#include <algorithm>

#include "topo/base/error.hpp"
#include "topo/base/text.hpp"

namespace ft {
namespace {

/// Everything that a user may call this NIC: "mlx5_0", "mlx5_0:1", its interface and its domains.
std::vector<std::string> names_of(const Nic& nic) {
    std::vector<std::string> names{nic.name, nic.netdev};
    if (!nic.name.empty()) names.push_back(fmt::format("{}:{}", nic.name, nic.port));
    for (const Offer& offer : nic.offers)
        names.insert(names.end(), offer.domains.begin(), offer.domains.end());
    std::erase(names, "");
    return names;
}

bool matches(const std::string& pattern, const Nic& nic) {
    if (const auto address = PciAddress::parse(pattern)) return address == nic.pci;
    const auto fits = [&](const std::string& name) {
        return name == pattern || fnmatch(pattern.c_str(), name.c_str(), 0) == 0;
    };
    if (std::ranges::any_of(names_of(nic), fits)) return true;
    // "e*" means names, though it would also fit the address e3:00.0.
    const bool may_be_address = pattern == "*" || pattern.find(':') != std::string::npos;
    if (!nic.pci || !may_be_address) return false;
    const std::string address = nic.pci->text();
    const auto fits_address = [&](const char* text) {
        return fnmatch(lower(pattern).c_str(), text, 0) == 0;
    };
    // As with a whole address, domain 0 may be left out.
    return fits_address(address.c_str()) ||
           (nic.pci->domain == 0 && fits_address(&address[address.find(':') + 1]));
}

/// The core providers that one item of a provider list stands for.
std::vector<Provider> cores_of(const std::string& item, bool negated) {
    const std::vector<std::string> layers = split(lower(item), ';');
    const std::string core = layers.empty() ? item : layers.front();
    if (const auto provider = provider_named(core)) return {*provider};
    std::vector<Provider> cores;
    // Leaving out a layer, or a provider that we never choose, leaves out no NIC.
    if (negated) return cores;
    if (core == "ofi_rxm") {
        std::ranges::copy_if(all_providers, std::back_inserter(cores), takes_rxm);
        return cores;
    }
    std::vector<std::string> known;
    std::ranges::transform(all_providers, std::back_inserter(known),
                           [](Provider provider) { return name_of(provider); });
    throw Error(EINVAL, "'{}' is not a provider that drives NICs; choose from {}", item,
                join(known, ", "));
}

}  // namespace

NicPatterns::NicPatterns(std::string_view list) : patterns_(split(list, ',')) {}

bool NicPatterns::match(const Nic& nic) const {
    return std::ranges::any_of(patterns_,
                               [&](const std::string& pattern) { return matches(pattern, nic); });
}

std::vector<std::string> NicPatterns::unmatched(const std::vector<Nic>& nics) const {
    std::vector<std::string> idle = patterns_;
    std::erase_if(idle, [&](const std::string& pattern) {
        return std::ranges::any_of(nics, [&](const Nic& nic) { return matches(pattern, nic); });
    });
    return idle;
}

ProviderChoice::ProviderChoice(std::string_view text)
    : text_(trim(text)), negated_(text_.empty() || text_.front() == '^') {
    for (const std::string& item :
         split(std::string_view(text_).substr(text_.starts_with('^') ? 1 : 0), ',')) {
        const std::vector<Provider> cores = cores_of(item, negated_);
        listed_.insert(listed_.end(), cores.begin(), cores.end());
    }
}

bool ProviderChoice::allows(Provider provider) const noexcept {
    return (std::ranges::find(listed_, provider) != listed_.end()) != negated_;
}

}  // namespace ft

#include "topo/plan/filter.hpp"

#include <arpa/inet.h>
#include <fnmatch.h>

#include <algorithm>
#include <array>
#include <cstdint>

#include "topo/base/error.hpp"
#include "topo/base/text.hpp"
#include "topo/model/names.hpp"

namespace ft {
namespace {

/// An IPv4 or IPv6 network, as in "10.1.0.0/16".
struct IpSubnet {
    int family = AF_INET;
    std::array<std::uint8_t, sizeof(in6_addr)> bytes{};
    unsigned prefix_bits = 0;

    static std::optional<IpSubnet> parse(const std::string& text) {
        const std::size_t slash = text.find('/');
        if (slash == std::string::npos) return std::nullopt;
        IpSubnet subnet{text.find(':') == std::string::npos ? AF_INET : AF_INET6};
        const auto bits = parse_integer<unsigned>(std::string_view(text).substr(slash + 1));
        if (!bits || *bits > (subnet.family == AF_INET ? 32U : 128U) ||
            inet_pton(subnet.family, text.substr(0, slash).c_str(), subnet.bytes.data()) != 1)
            return std::nullopt;
        subnet.prefix_bits = *bits;
        return subnet;
    }

    [[nodiscard]] bool holds(const std::optional<IpSubnet>& other) const {
        if (!other || other->family != family || other->prefix_bits < prefix_bits) return false;
        for (unsigned bit = 0; bit < prefix_bits; ++bit) {
            const unsigned difference = bytes.at(bit / 8) ^ other->bytes.at(bit / 8);
            if ((difference & (0x80U >> (bit % 8))) != 0) return false;
        }
        return true;
    }
};

bool matches(const std::string& pattern, const Nic& nic, NicId id) {
    if (const auto address = PciAddress::parse(pattern)) return address == nic.pci;
    if (const auto subnet = IpSubnet::parse(pattern)) {
        return subnet->holds(IpSubnet::parse(nic.subnet)) ||
               subnet->holds(IpSubnet::parse(nic.ip_subnet));
    }
    if (!nic.subnet.empty() && lower(pattern) == nic.subnet) return true;  // an InfiniBand prefix
    const auto fits = [&](const std::string& name) {
        return name == pattern || fnmatch(pattern.c_str(), name.c_str(), 0) == 0;
    };
    if (std::ranges::any_of(names_of(nic, id), fits)) return true;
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

NicPatterns::NicPatterns(std::string_view list, char separator)
    : patterns_(split(list, separator)) {
    for (const std::string& pattern : patterns_) {
        // The kernel allows no slash in a device's name.
        if (pattern.find('/') != std::string::npos && !IpSubnet::parse(pattern))
            throw Error(EINVAL, "'{}' is not a subnet such as 10.1.0.0/16", pattern);
    }
}

bool NicPatterns::match(const Nic& nic, NicId id) const {
    return std::ranges::any_of(
        patterns_, [&](const std::string& pattern) { return matches(pattern, nic, id); });
}

std::vector<std::string> NicPatterns::unmatched(const std::vector<Nic>& nics) const {
    std::vector<std::string> idle = patterns_;
    for (NicId id = 0; id < nics.size() && !idle.empty(); ++id)
        std::erase_if(idle, [&](const std::string& text) { return matches(text, nics[id], id); });
    return idle;
}

std::string no_match_text(const std::string& pattern, const std::vector<Nic>& nics) {
    auto part = IpSubnet::parse(pattern);
    if (!part)
        part = IpSubnet::parse(pattern + (pattern.find(':') == std::string::npos ? "/32" : "/128"));
    for (const Nic& nic : nics) {
        for (const std::string& text : {nic.subnet, nic.ip_subnet}) {
            if (const auto whole = IpSubnet::parse(text); whole && whole->holds(part))
                return fmt::format("matches no NIC; give a NIC's name, or the whole subnet {}",
                                   text);
        }
    }
    return "matches no NIC";
}

std::vector<Pin> parse_pins(std::string_view list) {
    std::vector<Pin> pins;
    for (const std::string& item : split(list, ',')) {
        const std::vector<std::string> sides = split(item, '=');
        if (sides.size() != 2 || std::ranges::count(item, '=') != 1 ||
            split(sides[1], '+').empty()) {
            throw Error(EINVAL, "'{}' is not a pin; write GPU=NIC, or GPU=NIC+NIC for several",
                        item);
        }
        check_accelerator_name(sides[0]);
        pins.push_back({sides[0], NicPatterns(sides[1], '+')});
    }
    return pins;
}

Scope parse_scope(std::string_view text) {
    const std::string word = lower(trim(text));
    if (word.empty() || word == "share") return Scope::share;
    if (word == "closest") return Scope::closest;
    throw Error(EINVAL, "'{}' is not a scope; choose share or closest", text);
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

std::optional<Provider> Filters::provider_for(const Nic& nic, Network network) const {
    for (const Provider next : providers_of(network)) {
        if (provider.allows(next) && nic.reachable(network, next)) return next;
    }
    return std::nullopt;
}

}  // namespace ft

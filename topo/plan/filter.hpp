// The settings that a plan depends on, and how their text is read.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "topo/model/bandwidth.hpp"
#include "topo/model/nic.hpp"
#include "topo/model/wiring.hpp"

namespace ft {

/// A list of NIC names, globs, PCI addresses and subnets.
class NicPatterns {
public:
    NicPatterns() = default;
    /// Throws an Error for a malformed subnet.
    explicit NicPatterns(std::string_view list, char separator = ',');

    [[nodiscard]] bool empty() const noexcept { return patterns_.empty(); }
    [[nodiscard]] bool match(const Nic& nic, NicId id) const;
    /// The patterns that match none of `nics`.
    [[nodiscard]] std::vector<std::string> unmatched(const std::vector<Nic>& nics) const;

private:
    std::vector<std::string> patterns_;
};

/// Says that a pattern matches no NIC. A Machine holds its NICs' subnets but not their addresses,
/// so for an IP address, or a part of a subnet, this also says what to write.
std::string no_match_text(const std::string& pattern, const std::vector<Nic>& nics);

/// The providers that a value in the syntax of FI_PROVIDER and `fi_info -p` allows.
class ProviderChoice {
public:
    ProviderChoice() = default;
    /// Throws an Error for a provider that drives no NIC of ours.
    explicit ProviderChoice(std::string_view text);

    [[nodiscard]] bool allows(Provider provider) const noexcept;
    /// Empty where every provider is allowed.
    [[nodiscard]] const std::string& text() const noexcept { return text_; }

private:
    std::string text_;
    std::vector<Provider> listed_;
    bool negated_ = true;
};

/// The user's own choice of rails for one accelerator.
struct Pin {
    std::string accelerator;  ///< A PCI address, a # of the map, or a UUID.
    NicPatterns nics;
};

/// Reads "GPU=NIC[+NIC],...". Throws an Error for any other form.
std::vector<Pin> parse_pins(std::string_view list);

/// Whether an accelerator or NUMA node gets its share of its closest NICs, or all of them.
enum class Scope { share, closest };

/// Empty text is `share`. Throws an Error for any word but the two.
Scope parse_scope(std::string_view text);

/// What the user may change about a plan.
struct Filters {
    ProviderChoice provider{};
    NicPatterns include{};
    NicPatterns exclude{};
    std::optional<Bandwidth> host_target{};
    std::vector<Pin> pins{};
    Scope scope = Scope::share;
    std::optional<Wiring> wiring{};

    /// Whether the include filter is empty, or names the NIC.
    [[nodiscard]] bool includes(const Nic& nic, NicId id) const {
        return include.empty() || include.match(nic, id);
    }
    /// The provider that would drive the NIC on `network`, if the filter lets any.
    [[nodiscard]] std::optional<Provider> provider_for(const Nic& nic, Network network) const;
};

}  // namespace ft

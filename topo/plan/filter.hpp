#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "topo/model/bandwidth.hpp"
#include "topo/model/nic.hpp"

namespace ft {

/// A comma-separated list of NIC names, globs and PCI addresses.
class NicPatterns {
public:
    NicPatterns() = default;
    explicit NicPatterns(std::string_view list);

    [[nodiscard]] bool empty() const noexcept { return patterns_.empty(); }
    [[nodiscard]] bool match(const Nic& nic) const;
    /// The patterns that match none of `nics`.
    [[nodiscard]] std::vector<std::string> unmatched(const std::vector<Nic>& nics) const;

private:
    std::vector<std::string> patterns_;
};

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

/// What the user may change about a plan.
struct Filters {
    ProviderChoice provider{};
    NicPatterns include{};
    NicPatterns exclude{};
    std::optional<Bandwidth> host_target{};
};

}  // namespace ft

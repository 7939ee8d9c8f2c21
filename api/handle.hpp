#pragma once

#include <array>
#include <deque>
#include <optional>
#include <string>
#include <vector>

#include <fabtopo/fabtopo.h>

#include "api/topology.hpp"
#include "hmem/kind.hpp"

/// A topology, and every struct that a query can return, built once so that queries only point.
struct fabtopo {
    /// By fabtopo_scope.
    using ScopedRails = std::array<fabtopo_rails, 2>;

    explicit fabtopo(ft::Topology source);
    fabtopo(const fabtopo&) = delete;
    fabtopo& operator=(const fabtopo&) = delete;
    ~fabtopo() = default;

    /// Whether the caller's pointer is one of ours.
    [[nodiscard]] bool owns(const fabtopo_accelerator* accelerator) const noexcept;
    [[nodiscard]] bool owns(const fabtopo_nic* nic) const noexcept;
    /// Throws an Error unless it is.
    void require_own(const fabtopo_accelerator* accelerator) const;
    void require_own(const fabtopo_rails& rails) const;

    const ft::Topology topology;
    std::vector<fabtopo_nic> nics;
    std::vector<fabtopo_accelerator> accelerators;
    std::vector<fabtopo_numa_node> numa_nodes;
    std::vector<ScopedRails> accelerator_rails;
    std::vector<ScopedRails> numa_rails;
    ScopedRails all_rails{};
    std::optional<std::string> named_accelerator;  ///< The option, which wins over the variable.

private:
    const char* keep(const std::optional<ft::PciAddress>& address);
    fabtopo_rails keep(const std::vector<ft::NicId>& ids);
    fabtopo_nic describe(ft::NicId id);

    std::deque<std::string> strings_;
    std::deque<std::vector<const fabtopo_nic*>> lists_;
};

namespace ft {

/// Throws an Error for a value that is no runtime.
RuntimeKind kind_of(fabtopo_runtime runtime);

/// Gives the caller one of the two, or fails.
int pick_scope(const fabtopo::ScopedRails& both, fabtopo_scope scope,
               const fabtopo_rails** rails) noexcept;

}  // namespace ft

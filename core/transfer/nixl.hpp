// The answers that NIXL's and RIXL's libfabric backend gets from us. docs/nixl.md has the reasons.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "core/topology.hpp"

namespace ft {

/// A rail of the backend. Bandwidths are in whole Gb/s, and 0 where unknown.
struct NixlDevice {
    std::string domain;
    NicId nic = 0;
    std::optional<std::uint32_t> numa{};
    bool is_card = false;  ///< It is an RDMA device with a PCI address.
    std::size_t link_gbps = 0;
    /// The backend tells root ports apart by domain and bus alone, so those that share a bus give
    /// their first device's address instead.
    std::optional<PciAddress> root_port{};
    /// That port's link, but no more than its devices' links together: the backend takes as many
    /// devices as would fill it, and aborts if there are fewer.
    std::size_t root_port_gbps = 0;
};

/// What the backend's policy for host memory rests on.
struct NixlFigures {
    std::size_t cards = 0;
    std::size_t line_gbps = 0;  ///< This and the rest are averages of what is known.
    std::size_t link_gbps = 0;
    std::size_t node_gbps = 0;  ///< Of a NUMA node's root ports together.
    std::size_t cards_per_node = 0;
};

/// The topology must outlive it.
class NixlView {
public:
    /// Throws an Error with each NIC's reason if no entry of `infos` is on a usable one. Logs
    /// what keeps the backend from using the RDMA NICs well.
    NixlView(const Topology& topology, const fi_info* infos);

    /// In the order of `infos`, from which the backend numbers its rails. Never empty.
    [[nodiscard]] const std::vector<NixlDevice>& devices() const noexcept { return devices_; }
    [[nodiscard]] const NixlFigures& figures() const noexcept { return figures_; }
    /// 0 on an IP network: from these the backend decides whether to accept device memory.
    [[nodiscard]] std::size_t served(Vendor vendor) const;

    /// Places in devices(). Logs a warning and gives all for an address that it does not know.
    [[nodiscard]] std::vector<std::size_t> devices_for(std::string_view pci) const;
    /// That of the accelerator at `pci`, else that of the runtime which the backend chooses.
    [[nodiscard]] std::optional<Vendor> vendor_for(std::string_view pci) const;
    /// A line for the provider, and one for each accelerator.
    [[nodiscard]] std::string summary() const;

private:
    void list_devices(const fi_info* infos);
    void measure_root_ports();
    void find_figures();
    void warn_of_separate_rails() const;
    [[nodiscard]] std::optional<AcceleratorId> accelerator_at(std::string_view pci) const;
    [[nodiscard]] std::vector<std::size_t> rails_of(AcceleratorId id) const;

    const Topology& topology_;
    std::vector<NixlDevice> devices_;
    NixlFigures figures_;
};

}  // namespace ft

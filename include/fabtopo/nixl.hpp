// What NIXL's and RIXL's libfabric backend asks of a topology class, under their names. C++17.
//
//     class nixlLibfabricTopology : public fabtopo_cxx::NixlTopology {};
//
// Devices are libfabric domain names. Bandwidths are in whole Gb/s, and 0 where unknown.
#ifndef FABTOPO_NIXL_HPP
#define FABTOPO_NIXL_HPP

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <cstdlib>
#include <iostream>
#include <map>
#include <memory>
#include <new>
#include <stdexcept>
#include <string>
#include <utility>
#include <vector>

#include <fabtopo/topology.hpp>

namespace fabtopo_cxx {

class NixlTopology {
public:
    static constexpr std::uint16_t INVALID_NUMA_NODE_ID = UINT16_MAX;

    // Throws std::runtime_error if the machine cannot be read, or no NIC is usable.
    NixlTopology() : NixlTopology(Options()) {}
    // Without `options.infos` it asks libfabric for the endpoints that the backend needs.
    explicit NixlTopology(const Options& options)
        : NixlTopology(options,
                       options.infos != nullptr ? Infos(nullptr, fi_freeinfo) : ask_libfabric()) {}

    // For all that the backend does not ask.
    [[nodiscard]] const Topology& topology() const noexcept { return topology_; }

    // ---- NICs ----

    // The usable ones in fi_getinfo()'s order, from which the backend numbers its rails.
    [[nodiscard]] const std::vector<std::string>& getAllDevices() const { return devices_; }
    [[nodiscard]] const std::string& getProviderName() const { return provider_; }
    [[nodiscard]] bool isValidDevice(const std::string& device) const {
        return std::find(devices_.begin(), devices_.end(), device) != devices_.end();
    }
    [[nodiscard]] bool isTopologyDiscovered() const { return !devices_.empty(); }
    // These two count RDMA devices with a PCI address.
    [[nodiscard]] std::size_t getTotalNicCount() const { return cards_.size(); }
    [[nodiscard]] bool hasPcieDevices() const { return !cards_.empty(); }

    // The rails of the accelerator at that address, or the device that has the address itself,
    // which is how the backend asks for Neuron. Empty for any other address.
    [[nodiscard]] std::vector<std::string> getEfaDevicesForPci(const std::string& pci) const {
        std::vector<std::string> found;
        const auto add = [&](const Nic* nic) {
            const std::string device = domain_of(*nic);
            if (isValidDevice(device) && std::count(found.begin(), found.end(), device) == 0)
                found.push_back(device);
        };
        const fabtopo_rails* rails = nullptr;
        if (fabtopo_rails_by_pci(topology_.get(), pci.c_str(), FABTOPO_SHARE, &rails) == 0) {
            std::for_each(rails->nics, rails->nics + rails->count, add);
        } else if (const Nic* const nic = nic_at(pci)) {
            add(nic);
        }
        return found;
    }

    // ---- Accelerators ----

    // 0 on an IP network: from these the backend decides whether to accept device memory.
    [[nodiscard]] int getNumNvidiaAccel() const { return served(FABTOPO_VENDOR_NVIDIA); }
    [[nodiscard]] int getNumAmdAccel() const { return served(FABTOPO_VENDOR_AMD); }
    [[nodiscard]] int getNumAwsAccel() const { return served(FABTOPO_VENDOR_AWS); }

    // Each vendor counts from 0, so an ordinal does not tell vendors apart. Throws
    // std::runtime_error unless the machine has exactly one.
    [[nodiscard]] fi_hmem_iface getMrAttrIface(int ordinal) const {
        const auto accelerators = topology_.accelerators();
        const std::string device = "fabtopo: device " + std::to_string(ordinal);
        if (accelerators.empty())
            throw std::runtime_error(device + " is asked for, but the machine has no accelerator");
        if (topology_.count(accelerators[0].vendor) != accelerators.size()) {
            throw std::runtime_error(device +
                                     " could be of several vendors; use getMrAttrIfaceForPci()");
        }
        return accelerators[0].iface;
    }

    // Takes the same addresses as getEfaDevicesForPci(). Throws Error for any other.
    [[nodiscard]] fi_hmem_iface getMrAttrIfaceForPci(const std::string& pci) const {
        if (topology_.count(FABTOPO_VENDOR_AWS) != 0 && nic_at(pci) != nullptr)
            return FI_HMEM_NEURON;
        return topology_.accelerator(pci.c_str()).iface;
    }

    // ---- Host memory ----

    [[nodiscard]] std::uint16_t getDeviceNumaNode(const std::string& device) const {
        const auto found = nics_.find(device);
        return found == nics_.end() || found->second->numa == FABTOPO_NUMA_UNKNOWN
                   ? INVALID_NUMA_NODE_ID
                   : static_cast<std::uint16_t>(found->second->numa);
    }

    // False for a device that getTotalNicCount() does not count. The "switch" is the root port
    // above the device; without one its domain and bus are all ones. See RootPort for the rest.
    bool getPcieDevData(const std::string& device, std::uint16_t& numa_node, std::size_t& link_gbps,
                        std::uint16_t& switch_domain, std::uint8_t& switch_bus,
                        std::size_t& switch_gbps) const {
        const auto found = nics_.find(device);
        if (found == nics_.end() || !is_card(*found->second)) return false;
        const Nic& nic = *found->second;
        const RootPort port = nic.uplink_pci != nullptr ? ports_.at(nic.uplink_pci) : RootPort();
        numa_node = getDeviceNumaNode(device);
        link_gbps = gbps(nic.pcie_bps);
        switch_domain = port.bus.first;
        switch_bus = port.bus.second;
        switch_gbps = port.gbps;
        return true;
    }

    // Line rate, and PCIe link.
    [[nodiscard]] std::size_t getAvgNicBandwidth() const { return average(&Nic::line_rate_bps); }
    [[nodiscard]] std::size_t getAvgNicUpstreamBandwidth() const { return average(&Nic::pcie_bps); }

    // What its root ports carry, and its devices, averaged over the nodes where the first is known.
    [[nodiscard]] std::size_t getAvgNumaNodeBandwidth() const {
        std::size_t total = 0;
        for (const auto& node : node_gbps_) total += node.second;
        return node_gbps_.empty() ? 0 : total / node_gbps_.size();
    }
    [[nodiscard]] std::size_t getNumaRailCount() const {
        return node_gbps_.empty() ? 0 : cards_.size() / node_gbps_.size();
    }

    // ---- For people ----

    [[nodiscard]] std::string getTopologyString() const {
        std::string text = provider_ + ":" + listed(devices_) + "\n";
        for (const Accelerator& accelerator : topology_.accelerators()) {
            text += std::string(fabtopo_vendor_name(accelerator.vendor)) + " " + accelerator.pci +
                    ":" + listed(getEfaDevicesForPci(accelerator.pci)) + "\n";
        }
        return text;
    }
    void printTopologyInfo() const { std::clog << getTopologyString(); }

private:
    using Infos = std::unique_ptr<fi_info, void (*)(fi_info*)>;
    using Bus = std::pair<std::uint16_t, std::uint8_t>;

    struct RootPort {
        // The backend tells root ports apart by this alone, so those that share a bus give their
        // first device's bus instead.
        Bus bus{UINT16_MAX, UINT8_MAX};
        // Its link, but no more than its devices' links together: the backend takes as many
        // devices as would fill it, and aborts if there are fewer.
        std::size_t gbps = 0;
    };

    static constexpr std::uint64_t giga = 1000000000;

    NixlTopology(const Options& options, const Infos& own)
        : topology_(with_list(options, own.get())) {
        list_devices(own ? own.get() : options.infos);
        measure_root_ports();
    }

    static Infos ask_libfabric() {
        const Infos hints(fi_allocinfo(), fi_freeinfo);
        if (!hints) throw std::bad_alloc();
        hints->caps = FI_MSG | FI_RMA | FI_LOCAL_COMM | FI_REMOTE_COMM;
        hints->mode = FI_CONTEXT;
        hints->ep_attr->type = FI_EP_RDM;
        hints->domain_attr->mr_mode = ~3;  // all but the two obsolete bits, which exclude the rest
        fi_info* list = nullptr;
        const int status = fi_getinfo(std::min<std::uint32_t>(FI_VERSION(1, 18), fi_version()),
                                      nullptr, nullptr, 0, hints.get(), &list);
        if (status != 0) {
            throw std::runtime_error(std::string("fabtopo: libfabric offers no reliable datagram "
                                                 "endpoint with RMA: fi_getinfo: ") +
                                     fi_strerror(std::abs(status)));
        }
        return {list, fi_freeinfo};
    }

    static Options with_list(Options options, const fi_info* list) {
        if (list != nullptr) options.infos = list;
        return options;
    }

    static std::size_t gbps(std::uint64_t bps) { return static_cast<std::size_t>(bps / giga); }
    static bool is_ip(const Nic& nic) { return std::string(nic.network) == "ip"; }
    static bool is_card(const Nic& nic) { return nic.pci != nullptr && !is_ip(nic); }

    static Bus bus_of(const char* pci) {
        char* colon = nullptr;
        const auto domain = static_cast<std::uint16_t>(std::strtoul(pci, &colon, 16));
        return {domain, static_cast<std::uint8_t>(std::strtoul(colon + 1, nullptr, 16))};
    }

    static std::string listed(const std::vector<std::string>& devices) {
        std::string text;
        for (const std::string& device : devices) text += " " + device;
        return text;
    }

    // Empty if it is not usable.
    [[nodiscard]] std::string domain_of(const Nic& nic) const {
        const char* domain = nullptr;
        const bool usable = nic.status == FABTOPO_NIC_USABLE &&
                            fabtopo_nic_domain(topology_.get(), &nic, FI_EP_RDM, &domain) == 0;
        return usable ? domain : "";
    }

    [[nodiscard]] const Nic* nic_at(const std::string& pci) const {
        const Nic* nic = nullptr;
        return fabtopo_nic_by_name(topology_.get(), pci.c_str(), &nic) == 0 ? nic : nullptr;
    }

    [[nodiscard]] int served(fabtopo_vendor vendor) const {
        return is_ip(*nics_.begin()->second) ? 0 : static_cast<int>(topology_.count(vendor));
    }

    [[nodiscard]] std::size_t average(std::uint64_t Nic::*bps) const {
        std::uint64_t total = 0;
        std::uint64_t known = 0;
        for (const Nic* const nic : cards_) {
            total += nic->*bps;
            known += nic->*bps != 0 ? 1U : 0U;
        }
        return known == 0 ? 0 : gbps(total / known);
    }

    void list_devices(const fi_info* list) {
        std::map<std::string, const Nic*> usable;
        std::string reasons;
        for (const Nic& nic : topology_.nics()) {
            if (const std::string domain = domain_of(nic); !domain.empty())
                usable.emplace(domain, &nic);
            if (nic.name != nullptr && nic.reason != nullptr)
                reasons += std::string("; ") + nic.name + ": " + nic.reason;
        }
        for (const fi_info* info = list; info != nullptr; info = info->next) {
            if (info->domain_attr == nullptr || info->domain_attr->name == nullptr) continue;
            const auto found = usable.find(info->domain_attr->name);
            if (found == usable.end() || !nics_.insert(*found).second) continue;
            devices_.push_back(found->first);
            if (is_card(*found->second)) cards_.push_back(found->second);
            // The backend stripes over all that it is given, and an IP host's further interfaces
            // seldom reach the same peers.
            if (is_ip(*found->second)) break;
        }
        if (devices_.empty()) throw std::runtime_error("fabtopo: no NIC is usable" + reasons);
        provider_ = topology_.provider();
    }

    void measure_root_ports() {
        std::map<std::string, std::vector<const Nic*>> below;
        for (const Nic* const nic : cards_) {
            if (nic->uplink_pci != nullptr) below[nic->uplink_pci].push_back(nic);
        }
        std::map<Bus, unsigned> ports_on;
        for (const auto& port : below) ++ports_on[bus_of(port.first.c_str())];
        for (const auto& [address, nics] : below) {
            const Nic& first = *nics.front();
            const Bus own = bus_of(address.c_str());
            // Rounded up, so that n links of a width fit into one of n times that width.
            RootPort port{ports_on[own] == 1 ? own : bus_of(first.pci),
                          gbps(first.uplink_bps + giga - 1)};
            std::size_t links = 0;
            bool all_known = true;
            for (const Nic* const nic : nics) {
                links += gbps(nic->pcie_bps);
                all_known = all_known && nic->pcie_bps != 0;
            }
            if (all_known) port.gbps = std::min(port.gbps, links);
            if (first.numa != FABTOPO_NUMA_UNKNOWN && port.gbps != 0)
                node_gbps_[first.numa] += port.gbps;
            ports_.emplace(address, port);
        }
    }

    Topology topology_;
    std::string provider_;
    std::vector<std::string> devices_;
    std::map<std::string, const Nic*> nics_;
    std::vector<const Nic*> cards_;
    std::map<std::string, RootPort> ports_;
    std::map<int, std::size_t> node_gbps_;
};

}  // namespace fabtopo_cxx

#endif

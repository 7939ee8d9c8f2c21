// What NIXL's and RIXL's libfabric backend asks of a topology class, under their names. C++17.
//
//     class nixlLibfabricTopology : public fabtopo_cxx::NixlRdmaTopology {};
//
// Devices are libfabric domain names. Bandwidths are in whole Gb/s, and 0 where unknown. The
// answers come from the library, and <fabtopo/nixl.h> describes them.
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
#include <sstream>
#include <stdexcept>
#include <string>
#include <utility>
#include <vector>

#include <fabtopo/nixl.h>
#include <fabtopo/topology.hpp>

// Within NIXL's source tree, messages go to its log.
#if !defined(NIXL_WARN) && __has_include("common/nixl_log.h")
#include "common/nixl_log.h"
#endif

namespace fabtopo_cxx {

// Like NIXL's own class, it uses tcp on an InfiniBand or RoCE host. NixlRdmaTopology does not.
class NixlTopology {
public:
    static constexpr std::uint16_t INVALID_NUMA_NODE_ID = UINT16_MAX;

    // Throws std::runtime_error if the machine cannot be read, or no NIC is usable.
    NixlTopology() : NixlTopology(Options()) {}
    // Without `options.infos` it asks libfabric for the endpoints that the backend needs.
    explicit NixlTopology(const Options& options) : NixlTopology(options, fabtopo_nixl_prepare) {}

    // For all that the backend does not ask.
    [[nodiscard]] const Topology& topology() const noexcept { return topology_; }

    // ---- NICs ----

    // The usable ones in fi_getinfo()'s order, from which the backend numbers its rails.
    [[nodiscard]] const std::vector<std::string>& getAllDevices() const { return devices_; }
    [[nodiscard]] const std::string& getProviderName() const { return provider_; }
    [[nodiscard]] bool isValidDevice(const std::string& device) const {
        return find(device) != nullptr;
    }
    [[nodiscard]] bool isTopologyDiscovered() const { return !devices_.empty(); }
    // These two count RDMA devices with a PCI address.
    [[nodiscard]] std::size_t getTotalNicCount() const { return view_->card_count; }
    [[nodiscard]] bool hasPcieDevices() const { return view_->card_count != 0; }

    // Never empty: for a bus id that is empty or unknown it warns, and gives all devices.
    [[nodiscard]] std::vector<std::string> getEfaDevicesForPci(const std::string& pci) const {
        std::vector<std::string> found;
        for (const std::size_t place : detail::list_of<std::size_t>(
                 devices_.size(), fabtopo_nixl_devices, view_.get(), pci.c_str()))
            found.push_back(devices_[place]);
        return found;
    }

    // ---- Accelerators ----

    // 0 on an IP network: from these the backend decides whether to accept device memory.
    [[nodiscard]] int getNumNvidiaAccel() const { return view_->nvidia_count; }
    [[nodiscard]] int getNumAmdAccel() const { return view_->amd_count; }
    [[nodiscard]] int getNumAwsAccel() const { return view_->aws_count; }

    // The backend has one runtime, and all its ordinals are that runtime's.
    [[nodiscard]] fi_hmem_iface getMrAttrIface(int /*ordinal*/) const {
        return getMrAttrIfaceForPci("");
    }
    [[nodiscard]] fi_hmem_iface getMrAttrIfaceForPci(const std::string& pci) const {
        return detail::call<fi_hmem_iface>(fabtopo_nixl_iface, view_.get(), pci.c_str());
    }

    // ---- Host memory ----

    [[nodiscard]] std::uint16_t getDeviceNumaNode(const std::string& device) const {
        const fabtopo_nixl_device* const found = find(device);
        return found != nullptr ? found->numa : INVALID_NUMA_NODE_ID;
    }

    // False for a device that getTotalNicCount() does not count.
    bool getPcieDevData(const std::string& device, std::uint16_t& numa_node, std::size_t& link_gbps,
                        std::uint16_t& switch_domain, std::uint8_t& switch_bus,
                        std::size_t& switch_gbps) const {
        const fabtopo_nixl_device* const found = find(device);
        if (found == nullptr || found->is_card == 0) return false;
        numa_node = found->numa;
        link_gbps = found->link_gbps;
        switch_domain = found->switch_domain;
        switch_bus = found->switch_bus;
        switch_gbps = found->switch_gbps;
        return true;
    }

    [[nodiscard]] std::size_t getAvgNicBandwidth() const { return view_->line_gbps; }
    [[nodiscard]] std::size_t getAvgNicUpstreamBandwidth() const { return view_->link_gbps; }
    [[nodiscard]] std::size_t getAvgNumaNodeBandwidth() const { return view_->node_gbps; }
    [[nodiscard]] std::size_t getNumaRailCount() const { return view_->cards_per_node; }

    // ---- For people ----

    [[nodiscard]] std::string getTopologyString() const { return view_->summary; }
    // To the log, or to standard error if there is none.
    void printTopologyInfo() const {
        std::istringstream lines(view_->summary);
        for (std::string line; std::getline(lines, line);) {
            if (log_ != nullptr) {
                log_(log_context_, FABTOPO_LOG_INFO, line.c_str());
            } else {
                std::clog << line << '\n';
            }
        }
    }

protected:
    using Prepare = int (*)(fabtopo_options*, fi_info*, std::uint32_t*);

    NixlTopology(const Options& options, Prepare fill) : NixlTopology(prepare(options, fill)) {}

private:
    using Infos = std::unique_ptr<fi_info, void (*)(fi_info*)>;

    struct Prepared {
        Options options;
        Infos infos{nullptr, fi_freeinfo};
    };

    explicit NixlTopology(const Prepared& prepared)
        : topology_(prepared.options),
          view_(detail::call<const fabtopo_nixl*>(fabtopo_nixl_open, topology_.get(),
                                                  prepared.options.infos),
                fabtopo_nixl_close),
          provider_(view_->provider),
          log_(prepared.options.log),
          log_context_(prepared.options.log_context) {
        for (std::size_t at = 0; at < view_->device_count; ++at)
            devices_.emplace_back(view_->devices[at]->domain);
    }

    // The library does not link libfabric, so the list is fetched here.
    static Prepared prepare(const Options& options, Prepare fill) {
        Prepared prepared{options};
#ifdef NIXL_WARN
        if (options.log == nullptr) prepared.options.log = log_to_nixl;
#endif
        const Infos hints(fi_allocinfo(), fi_freeinfo);
        if (!hints) throw std::bad_alloc();
        const auto version = detail::call<std::uint32_t>(fill, &prepared.options, hints.get());
        if (options.infos != nullptr) return prepared;
        fi_info* list = nullptr;
        const int status =
            fi_getinfo(std::min(version, fi_version()), nullptr, nullptr, 0, hints.get(), &list);
        if (status != 0) {
            throw std::runtime_error(std::string("fabtopo: libfabric offers no reliable datagram "
                                                 "endpoint with RMA: fi_getinfo: ") +
                                     fi_strerror(std::abs(status)));
        }
        prepared.infos.reset(list);
        prepared.options.infos = list;
        // The choice of providers depends on the list.
        detail::call<std::uint32_t>(fill, &prepared.options, hints.get());
        return prepared;
    }

#ifdef NIXL_WARN
    static void log_to_nixl(void* /*context*/, fabtopo_log_level level, const char* line) {
        if (level == FABTOPO_LOG_WARN) {
            NIXL_WARN << "fabtopo: " << line;
        } else {
            NIXL_INFO << "fabtopo: " << line;
        }
    }
#endif

    [[nodiscard]] const fabtopo_nixl_device* find(const std::string& device) const {
        const auto found = std::find(devices_.begin(), devices_.end(), device);
        return found != devices_.end() ? view_->devices[found - devices_.begin()] : nullptr;
    }

    Topology topology_;
    std::unique_ptr<const fabtopo_nixl, void (*)(const fabtopo_nixl*)> view_;
    std::string provider_;
    std::vector<std::string> devices_;
    fabtopo_log_fn log_;
    void* log_context_;
};

// Uses InfiniBand and RoCE NICs through verbs. Its peers must do so too, since an endpoint of verbs
// cannot reach one of tcp.
class NixlRdmaTopology : public NixlTopology {
public:
    NixlRdmaTopology() : NixlRdmaTopology(Options()) {}
    explicit NixlRdmaTopology(const Options& options)
        : NixlTopology(options, fabtopo_nixl_prepare_rdma) {}
};

}  // namespace fabtopo_cxx

#endif

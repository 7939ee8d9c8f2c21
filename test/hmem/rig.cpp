#include "test/hmem/rig.hpp"

#include <dlfcn.h>
#include <malloc.h>

#include <cstring>
#include <stdexcept>

#include <fmt/format.h>
#include <rdma/fi_endpoint.h>

#include "topo/formats/snapshot.hpp"

namespace ft::test {
namespace {

std::string slice_text(const fabtopo_accelerator* accelerator, int partition) {
    return fmt::format("{}/{}", accelerator != nullptr ? accelerator->pci : "?",
                       partition < 0 ? "?" : std::to_string(partition));
}

void require_ok(int status, const char* what) {
    if (status != 0) throw std::runtime_error(fmt::format("{}: {}", what, fi_strerror(-status)));
}

}  // namespace

Machine machine_with(const std::vector<Card>& cards) {
    MachineBuilder builder;
    const NodeId numa = builder.numa_node(0);
    std::uint8_t bus = 0xa0;
    unsigned nics = 0;
    for (const Card& card : cards) {
        const NodeId bridge = builder.pci_switch(builder.host_bridge(numa), bus++, {});
        builder
            .accelerator(
                builder.function(bridge, PciAddress::parse(card.pci).value(), card.identity, {}))
            .partitions = card.partitions;
        for (unsigned made = 0; made < card.nics; ++made) {
            builder.nic(builder.function(bridge, {0, bus++, 0, 0}, {0x1d0f, 0xefa1, 0x0200}, {}),
                        Network::efa, fmt::format("e{}", nics++), gbps(100));
        }
    }
    return builder.build();
}

Rig::Rig(const Machine& machine, const std::string& world) {
    use_fakes(environment_, world);
    environment_.set(
        "FABTOPO_INPUT",
        scratch_.write("machine.json", write_snapshot(machine, SnapshotForm::identified)));
    topology_.emplace();
}

void Rig::start(const Names& runtimes) {
    const std::map<std::string, std::pair<const char*, const char*>> libraries{
        {"cuda", {"vendor/libcuda.so.1", "cuInit"}},
        {"hip5", {"hip5/libamdhip64.so.5", "hipGetDevice"}},
        {"hip6", {"vendor/libamdhip64.so.6", "hipGetDevice"}},
        {"hip7", {"hip7/libamdhip64.so.7", "hipGetDevice"}},
        {"hsa", {"vendor/libhsa-runtime64.so.1", "hsa_init"}},
        {"ze", {"vendor/libze_loader.so.1", "zeInit"}},
        {"neuron", {"vendor/libnrt.so.1", "nrt_get_visible_vnc_count"}}};
    for (const std::string& runtime : runtimes) {
        const auto& [file, function] = libraries.at(runtime);
        int unused = 0;
        reinterpret_cast<int (*)(int*)>(dlsym(load_fake(file), function))(&unused);
    }
}

Names Rig::devices(fabtopo_runtime runtime) const {
    Names list;
    while (list.size() < fabtopo_cxx::device_count(*topology_, runtime)) {
        const fabtopo_device& device =
            fabtopo_cxx::device(*topology_, runtime, static_cast<int>(list.size()));
        list.push_back(slice_text(device.accelerator, device.partition));
    }
    return list;
}

std::size_t heap_in_use() {
    for (std::size_t size = 8; size < 1100; size += 16)
        std::vector(8, std::vector<char>(size)).clear();
    return mallinfo2().uordblks;
}

std::string describe(const fabtopo_buffer& buffer) {
    if (buffer.iface == FI_HMEM_SYSTEM) return fabtopo_memory_name(buffer.kind);
    std::string text = fmt::format("{} iface={} device={} {}", fabtopo_memory_name(buffer.kind),
                                   static_cast<int>(buffer.iface), buffer.device,
                                   slice_text(buffer.accelerator, buffer.partition));
    for (std::size_t rail = 0; rail < buffer.rails->count; ++rail)
        text += fmt::format(" {}", buffer.rails->nics[rail]->name);
    return text;
}

std::string Rig::describe(const void* address, std::size_t length) const {
    try {
        return test::describe(lookup(address, length));
    } catch (const fabtopo_cxx::Error& error) {
        return fmt::format("error {}: {}", -error.code(), error.what());
    }
}

Domains::Domains(const char* provider, std::uint64_t caps, const char* name) {
    const std::unique_ptr<fi_info, decltype(&fi_freeinfo)> hints(fi_allocinfo(), fi_freeinfo);
    hints->caps = caps;
    hints->ep_attr->type = FI_EP_RDM;
    hints->fabric_attr->prov_name = strdup(provider);
    hints->domain_attr->name = name != nullptr ? strdup(name) : nullptr;
    hints->domain_attr->mr_mode = FI_MR_LOCAL | FI_MR_VIRT_ADDR | FI_MR_ALLOCATED | FI_MR_PROV_KEY |
                                  FI_MR_HMEM | FI_MR_ENDPOINT;
    fi_info* found = nullptr;
    require_ok(fi_getinfo(std::min<std::uint32_t>(fi_version(), FI_VERSION(1, 20)), nullptr,
                          nullptr, 0, hints.get(), &found),
               "fi_getinfo");
    list_.reset(found);
    for (fi_info* info = found; info != nullptr && (name == nullptr || all.empty());
         info = info->next) {
        if (name != nullptr && std::strcmp(name, info->domain_attr->name) != 0)
            continue;  // rxm ignores the hint
        require_ok(fi_fabric(info->fabric_attr, &fabrics_.emplace_back(), nullptr), "fi_fabric");
        fid_domain* domain = nullptr;
        require_ok(fi_domain(fabrics_.back(), info, &domain, nullptr), "fi_domain");
        all.emplace_back(domain, info);
        infos.push_back(info);
    }
    constexpr unsigned version_of_fake = 999;
    if (FI_MAJOR(found->fabric_attr->prov_version) == version_of_fake) claim_version(201);
}

Domains::~Domains() {
    for (fid_ep* const endpoint : endpoints_) fi_close(&endpoint->fid);
    for (const fabtopo_domain& domain : all) EXPECT_EQ(fi_close(&domain.domain->fid), 0);
    for (fid_fabric* const fabric : fabrics_) fi_close(&fabric->fid);
}

void Domains::claim_dmabuf_api() {
    for (fi_info* const info : infos) info->fabric_attr->api_version = FI_VERSION(1, 20);
}

void Domains::claim_version(unsigned version) {
    for (fi_info* const info : infos) info->fabric_attr->prov_version = FI_VERSION(version, 0);
}

void Domains::open_endpoints() {
    for (std::size_t at = 0; at < all.size(); ++at) {
        require_ok(fi_endpoint(all[at].domain, infos[at], &all[at].endpoint, nullptr),
                   "fi_endpoint");
        endpoints_.push_back(all[at].endpoint);
    }
}

std::string why_unavailable(const fabtopo* topology, fabtopo_runtime runtime) {
    std::size_t count = 1;
    EXPECT_EQ(fabtopo_device_count(topology, runtime, &count), -FI_ENOSYS);
    EXPECT_EQ(count, 0U);
    return fabtopo_last_error();
}

}  // namespace ft::test

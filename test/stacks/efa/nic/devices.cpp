// The list of devices, their attributes, protection domains and address handles.
#include <algorithm>
#include <cerrno>
#include <cstdlib>
#include <cstring>
#include <filesystem>
#include <fstream>
#include <map>
#include <vector>

#include "test/stacks/efa/nic/nic.hpp"

#undef ibv_query_port

namespace fake::efa {
namespace {

constexpr std::uint32_t send_queue_depth = 4096;
constexpr std::uint32_t receive_queue_depth = 32768;
constexpr std::size_t gid_index_byte = 15;

std::vector<ibv_device> read_devices() {
    const char* const sysfs = std::getenv("SYSFS_PATH");
    if (sysfs == nullptr) return {};
    std::map<std::filesystem::path, std::filesystem::path> in_pci_order;
    for (const auto& entry :
         std::filesystem::directory_iterator(std::string(sysfs) + "/class/infiniband"))
        in_pci_order.emplace(std::filesystem::canonical(entry), entry);
    std::vector<ibv_device> devices;
    for (const auto& [place, path] : in_pci_order) {
        ibv_device& device = devices.emplace_back();
        path.filename().string().copy(device.name, sizeof device.name - 1);
        device.node_type = is_infiniband(device) ? IBV_NODE_CA : IBV_NODE_UNSPECIFIED;
        device.transport_type =
            is_infiniband(device) ? IBV_TRANSPORT_IB : IBV_TRANSPORT_UNSPECIFIED;
        path.string().copy(device.ibdev_path, sizeof device.ibdev_path - 1);
    }
    return devices;
}

/// Never destroyed, since libfabric closes its devices in its own destructor.
std::vector<ibv_device>& all_devices() {
    static auto* const devices = new std::vector(read_devices());
    return *devices;
}

int query_port(ibv_context* context, std::uint8_t /*port*/, ibv_port_attr* port,
               std::size_t /*size*/) {
    port->state = IBV_PORT_ACTIVE;
    port->max_mtu = port->active_mtu = IBV_MTU_4096;
    port->gid_tbl_len = port->pkey_tbl_len = 1;
    port->max_msg_sz = is_infiniband(*context->device) ? 1U << 30U : 8928;
    if (is_infiniband(*context->device)) port->link_layer = IBV_LINK_LAYER_INFINIBAND;
    port->active_width = 2;   // four lanes
    port->active_speed = 32;  // of 25 Gb/s
    port->phys_state = 5;     // the link is up
    return 0;
}

/// Writes no more of `value` than the caller's version of the struct has.
template <typename Struct>
int answer(Struct* place, std::size_t size, const Struct& value) {
    std::memcpy(place, &value, std::min(size, sizeof value));
    return 0;
}

}  // namespace

unsigned index_of(const ibv_context* context) {
    return static_cast<unsigned>(context->device - all_devices().data());
}

bool is_infiniband(const ibv_device& device) {
    return std::string(device.name).starts_with("mlx5");
}

std::uint64_t max_region_bytes() {
    return std::uint64_t{setting("efa").number("max_region_gib", 96)} << 30U;
}

std::uint32_t capabilities() {
    std::uint32_t bits = EFADV_DEVICE_ATTR_CAPS_RNR_RETRY | EFADV_DEVICE_ATTR_CAPS_RDMA_READ;
    if (!setting("efa").has("reads_only")) bits |= EFADV_DEVICE_ATTR_CAPS_RDMA_WRITE;
    if (setting("efa").has("direct_rma")) bits |= EFADV_DEVICE_ATTR_CAPS_UNSOLICITED_WRITE_RECV;
    return bits;
}

const Record& faults_of(const ibv_context* context) {
    static const auto* const none = new Record;
    for (const Record& faults : records("efa_fault")) {
        if (faults.text("name") == context->device->name) return faults;
    }
    return *none;
}

bool is_port_down(const ibv_context* context) {
    return std::ifstream(std::string(context->device->ibdev_path) + "/ports/1/state").get() == '1';
}

bool is_cut(const ibv_context* context) {
    return std::ifstream(std::string(context->device->ibdev_path) + "/cut").is_open();
}

void log_event(const ibv_context* context, const std::string& event) {
    if (const char* const log = std::getenv("FAKE_LOG"))
        std::ofstream(log, std::ios::app) << context->device->name + (" " + event + "\n");
}

}  // namespace fake::efa

namespace efa = fake::efa;

extern "C" {

ibv_device** ibv_get_device_list(int* count) {
    std::vector<ibv_device>& devices = efa::all_devices();
    auto** const list = new ibv_device*[devices.size() + 1]();
    std::ranges::transform(devices, list, [](ibv_device& device) { return &device; });
    if (count != nullptr) *count = static_cast<int>(devices.size());
    return list;
}

void ibv_free_device_list(ibv_device** list) { delete[] list; }

const char* ibv_get_device_name(ibv_device* device) { return device->name; }

/// The inline functions of verbs.h call through these members.
ibv_context* ibv_open_device(ibv_device* device) {
    auto* const opened = new verbs_context{};
    opened->sz = sizeof *opened;
    opened->query_port = efa::query_port;
    opened->create_cq_ex = efa::create_completion_queue;
    opened->create_qp_ex = efa::create_queue_pair;
    opened->context.device = device;
    opened->context.abi_compat = __VERBS_ABI_IS_EXTENDED;
    opened->context.ops.post_recv = efa::post_receives;
    return &opened->context;
}

int ibv_close_device(ibv_context* context) {
    delete verbs_get_ctx(context);
    return 0;
}

int ibv_query_device(ibv_context* context, ibv_device_attr* device) {
    *device = {};
    const bool infiniband = efa::is_infiniband(*context->device);
    device->vendor_id = infiniband ? 0x02c9 : 0x1d0f;
    device->vendor_part_id = infiniband ? 0x1021 : 0xefa1;
    device->phys_port_cnt = 1;
    device->max_mr_size = efa::max_region_bytes();
    device->max_mr = 1 << 18U;
    device->max_pd = device->max_qp = 256;
    device->max_qp_wr = efa::send_queue_depth;
    device->max_sge = infiniband ? 30 : 2;
    device->max_sge_rd = 1;
    device->max_cq = 512;
    device->max_cqe = 1 << 20U;
    device->max_ah = 1024;
    return 0;
}

int efadv_query_device(ibv_context* context, efadv_device_attr* place, std::uint32_t size) {
    if (efa::is_infiniband(*context->device)) return EOPNOTSUPP;
    efadv_device_attr device{};
    device.max_sq_wr = efa::send_queue_depth;
    device.max_rq_wr = efa::receive_queue_depth;
    device.max_sq_sge = 2;
    device.max_rq_sge = 3;
    device.inline_buf_size = device.inline_buf_size_ex = 32;
    device.device_caps = efa::capabilities();
    device.max_rdma_size = 1U << 30U;
    return efa::answer(place, size, device);
}

int ibv_query_port(ibv_context* context, std::uint8_t port, _compat_ibv_port_attr* place) {
    return efa::query_port(context, port, reinterpret_cast<ibv_port_attr*>(place), 0);
}

int ibv_query_port_speed(ibv_context* /*context*/, std::uint32_t /*port*/,
                         std::uint64_t* /*speed*/) {
    return EOPNOTSUPP;
}

int ibv_query_gid(ibv_context* context, std::uint8_t /*port*/, int /*index*/, ibv_gid* gid) {
    *gid = {{0xfe, 0x80}};
    gid->raw[efa::gid_index_byte] = static_cast<std::uint8_t>(efa::index_of(context) + 1);
    return 0;
}

// NOLINTNEXTLINE(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp): rdma-core's name
ssize_t _ibv_query_gid_table(ibv_context* context, ibv_gid_entry* table, std::size_t /*room*/,
                             std::uint32_t /*flags*/, std::size_t size) {
    ibv_gid_entry entry{};
    entry.port_num = 1;
    ibv_query_gid(context, 1, 0, &entry.gid);
    efa::answer(table, size, entry);
    return 1;
}

ibv_pd* ibv_alloc_pd(ibv_context* context) { return new ibv_pd{context, 0}; }

int ibv_dealloc_pd(ibv_pd* domain) {
    delete domain;
    return 0;
}

/// Its handle is the index of the device that it leads to.
ibv_ah* ibv_create_ah(ibv_pd* domain, ibv_ah_attr* address) {
    return new ibv_ah{domain->context, domain, address->grh.dgid.raw[efa::gid_index_byte] - 1U};
}

int ibv_destroy_ah(ibv_ah* handle) {
    delete handle;
    return 0;
}

int efadv_query_ah(ibv_ah* handle, efadv_ah_attr* place, std::uint32_t size) {
    efadv_ah_attr address{};
    address.ahn = static_cast<std::uint16_t>(handle->handle);
    return efa::answer(place, size, address);
}

int ibv_fork_init() { return 0; }
ibv_fork_status ibv_is_fork_initialized() { return IBV_FORK_UNNEEDED; }

}  // extern "C"

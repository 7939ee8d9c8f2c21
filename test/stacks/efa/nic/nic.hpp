// A stand-in for EFA NICs, which is preloaded in front of libibverbs and libefa. libfabric's real
// efa provider runs on top of it. Its devices are those in $SYSFS_PATH/class/infiniband, and
// test/support/efa_server.hpp lists its settings. One whose name starts with mlx5 is an InfiniBand
// card, on which the real verbs provider can register memory, but moves none.
//
// As the hardware does, it moves data between processes without their help, and checks each key,
// bound and access right. It reaches the memory of the fake GPUs, which the processor cannot.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string>

#include <infiniband/efadv.h>
#include <infiniband/verbs.h>

#include "test/fakes/world/world.hpp"

namespace fake::efa {

/// The device's place in the list. Its GID and its address handles are made from that.
unsigned index_of(const ibv_context* context);

bool is_infiniband(const ibv_device& device);

/// The bits of efadv_device_attr::device_caps.
std::uint32_t capabilities();

/// ibv_device_attr::max_mr_size, which `efa max_region_gib=N` sets.
std::uint64_t max_region_bytes();

/// The device's `efa_fault` record, or an empty one.
const Record& faults_of(const ibv_context* context);

/// Whether sysfs says so. A test cuts a rail by writing that file.
bool is_port_down(const ibv_context* context);
/// While a device's folder has the file `cut`, its reads and writes are lost, with its port up.
bool is_cut(const ibv_context* context);

/// Appends "DEVICE EVENT" to the file FAKE_LOG, if that is set.
void log_event(const ibv_context* context, const std::string& event);

/// Bytes of a registered region.
struct Memory {
    std::span<char> bytes;
    bool on_gpu;
};

/// Nothing unless `key` is of that protection domain, covers the range and grants `access`.
std::optional<Memory> registered_memory(const ibv_pd* domain, std::uint32_t key,
                                        std::uint64_t address, std::size_t length, unsigned access);

ibv_cq_ex* create_completion_queue(ibv_context* context, ibv_cq_init_attr_ex* attributes);
ibv_qp* create_queue_pair(ibv_context* context, ibv_qp_init_attr_ex* attributes);
int post_receives(ibv_qp* pair, ibv_recv_wr* requests, ibv_recv_wr** refused);

/// Adds an entry to a completion queue, from any thread.
void complete(ibv_cq* queue, const ibv_wc& entry);

}  // namespace fake::efa

#include <algorithm>

#include <fmt/format.h>

#include "core/doctor/check_context.hpp"
#include "topo/model/cures.hpp"
#include "topo/model/peer_memory.hpp"

namespace ft::doctor {
namespace {

constexpr std::uint64_t mebibyte = std::uint64_t{1} << 20U;
/// Distributions' defaults end here, and a few queues' worth of buffers exceed them.
constexpr std::uint64_t hopeless_memlock = 64 * mebibyte;
constexpr std::uint64_t ample_memlock = 16384 * mebibyte;
constexpr const char* cannot_register = "its memory cannot be registered with a NIC";

bool registers_through_verbs(const CheckContext& context) {
    return context.plan.fabric &&
           row_of(context.plan.fabric->network).peer_memory != PeerMemoryInterface::none;
}

/// A module that is loaded and serves the vendor on this fabric, or null.
const PeerMemorySign* loaded_peer_memory(const CheckContext& context, Vendor vendor) {
    for (const PeerMemorySign& sign : peer_memory_signs) {
        if (sign.serves(vendor, context.plan.fabric->network) &&
            std::ranges::count(context.health->peer_memory, sign.name) > 0)
            return &sign;
    }
    return nullptr;
}

/// As if there were no other way.
Diagnosis diagnose_dmabuf(const Health& health, const Accelerator& accelerator) {
    const VendorRow& vendor = row_of(accelerator.vendor);
    const auto told = health.exports_dmabuf.find(accelerator.pci);
    if (health.rdma_dmabuf == false) {
        return {Status::problem, "the kernel's RDMA core cannot import a dma-buf", cannot_register,
                "use Linux 5.12 or later, with ib_uverbs loaded"};
    }
    if (vendor.dmabuf_needs_p2pdma &&
        (health.pci_p2pdma == false || health.dmabuf_move_notify == false)) {
        return {Status::problem, "the kernel lacks an option that ROCm needs to export a dma-buf",
                cannot_register,
                "use a kernel with CONFIG_PCI_P2PDMA=y and CONFIG_DMABUF_MOVE_NOTIFY=y"};
    }
    if (told != health.exports_dmabuf.end() && !told->second) {
        return {Status::problem, "its runtime cannot export a dma-buf", cannot_register,
                vendor.dmabuf_cure};
    }
    const char* doubt = nullptr;
    if (vendor.dmabuf_needs_p2pdma && !(health.pci_p2pdma && health.dmabuf_move_notify))
        doubt = "the kernel's configuration does not tell, or is not in /boot";
    if (!health.rdma_dmabuf) doubt = "/proc/kallsyms cannot be read";
    if (told == health.exports_dmabuf.end()) doubt = "no runtime said whether it exports a dma-buf";
    if (doubt == nullptr) return {Status::ok, "its runtime and the kernel can share a dma-buf"};
    return {Status::unknown, doubt, "registering its memory may fail",
            "run where its runtime is installed, and try --probe; FABTOPO_LOG=warn shows why a "
            "runtime did not answer"};
}

Diagnosis diagnose_peer_memory(const CheckContext& context, const Accelerator& accelerator,
                               const PeerMemorySign& wanted) {
    if (context.health == nullptr) return not_recorded();
    if (const PeerMemorySign* const loaded = loaded_peer_memory(context, accelerator.vendor))
        return {Status::ok, fmt::format("{} is loaded", loaded->name)};
    const Status dmabuf = diagnose_dmabuf(*context.health, accelerator).status;
    if (dmabuf == Status::ok)
        return {Status::ok, "no peer-memory module is loaded, and dma-buf needs none"};
    const bool sure = dmabuf == Status::problem;
    return {dmabuf,
            fmt::format("{} is not loaded, and dma-buf {}", wanted.name,
                        sure ? "is unavailable" : "may be unavailable"),
            sure ? cannot_register : "registering its memory may fail", wanted.cure};
}

Diagnosis diagnose_libfabric(const Health& health, Vendor vendor) {
    const char* const iface = name_of(iface_of(vendor));
    const auto told = health.libfabric_takes.find(vendor);
    if (told == health.libfabric_takes.end()) {
        return {Status::unknown, fmt::format("libfabric could not be asked about {}", iface),
                "registering its memory may fail", "see whether --probe can open the rails"};
    }
    if (told->second) return {Status::ok, fmt::format("libfabric has {}", iface)};
    return {Status::problem, fmt::format("libfabric lacks {}, or cannot start its runtime", iface),
            "libfabric refuses to register its memory", libfabric_cure(vendor)};
}

Diagnosis diagnose_memlock(const Health& health) {
    if (health.ipc_lock == true)
        return {Status::ok, "CAP_IPC_LOCK lifts the limit on locked memory"};
    if (health.memlock_bytes == Health::unlimited)
        return {Status::ok, "locked memory is unlimited"};
    if (!health.memlock_bytes) {
        return {Status::unknown, "the limit on locked memory cannot be read from /proc",
                "registering host memory may fail", memlock_cure};
    }
    const std::uint64_t limit = *health.memlock_bytes;
    const std::string what =
        limit < mebibyte ? fmt::format("locked memory is limited to {} KiB", limit / 1024)
                         : fmt::format("locked memory is limited to {} MiB", limit / mebibyte);
    if (limit >= ample_memlock) return {Status::ok, what};
    return {limit <= hopeless_memlock ? Status::problem : Status::warning, what,
            "queues and registrations of host memory fail with ENOMEM past that", memlock_cure};
}

}  // namespace

void check_peer_memory(const CheckContext& context) {
    if (!registers_through_verbs(context)) return;
    for (const AcceleratorId id : context.accelerators) {
        const Accelerator& accelerator = context.machine.accelerators[id];
        if (is_integrated(context.machine, id)) continue;
        if (const PeerMemorySign* const wanted =
                recommended_peer_memory(accelerator.vendor, context.plan.fabric->network))
            context.report_accelerator(id, diagnose_peer_memory(context, accelerator, *wanted));
    }
}

void check_dmabuf(const CheckContext& context) {
    if (!registers_through_verbs(context)) return;
    for (const AcceleratorId id : context.accelerators) {
        const Accelerator& accelerator = context.machine.accelerators[id];
        if (is_integrated(context.machine, id)) {
            context.report_accelerator(
                id, {Status::ok,
                     "it is an integrated GPU, which has no GPUDirect RDMA; put buffers in pinned "
                     "host memory"});
            continue;
        }
        if (context.health == nullptr) {
            context.report_accelerator(id, not_recorded());
            continue;
        }
        Diagnosis diagnosis = diagnose_dmabuf(*context.health, accelerator);
        if (diagnosis.status != Status::ok &&
            loaded_peer_memory(context, accelerator.vendor) != nullptr) {
            diagnosis = {Status::ok, diagnosis.what + ", but a peer-memory module takes its place"};
        } else if (diagnosis.status == Status::problem &&
                   row_of(accelerator.vendor).may_register_without_dmabuf) {
            // EFA's driver may reach Neuron's directly, which leaves no trace to check.
            diagnosis.status = Status::warning;
            diagnosis.cost = "registering its memory may fail";
        }
        context.report_accelerator(id, std::move(diagnosis));
    }
}

void check_libfabric(const CheckContext& context) {
    if (!has_rdma_fabric(context.plan)) return;
    for (const AcceleratorId id : context.accelerators) {
        if (is_integrated(context.machine, id)) continue;
        context.report_accelerator(
            id, context.health == nullptr
                    ? not_recorded()
                    : diagnose_libfabric(*context.health, context.machine.accelerators[id].vendor));
    }
}

void check_memlock(const CheckContext& context) {
    if (!has_rdma_fabric(context.plan)) return;
    context.report({"host"},
                   context.health == nullptr ? not_recorded() : diagnose_memlock(*context.health));
}

}  // namespace ft::doctor

#include "hmem/diagnosis.hpp"

#include <linux/capability.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <utility>
#include <vector>

#include <fmt/format.h>
#include <rdma/fabric.h>
#include <rdma/fi_errno.h>

#include "topo/base/file.hpp"
#include "topo/base/libfabric.hpp"
#include "topo/base/settings.hpp"
#include "topo/base/text.hpp"
#include "topo/model/cures.hpp"
#include "topo/model/peer_memory.hpp"
#include "topo/model/provider.hpp"
#include "topo/model/registration_table.hpp"

namespace ft {
namespace {

/// The kernel honours the capability only in the first user namespace, which maps every id.
bool may_lock_any_amount() {
    __user_cap_header_struct header{_LINUX_CAPABILITY_VERSION_3, 0};
    std::array<__user_cap_data_struct, _LINUX_CAPABILITY_U32S_3> sets{};
    return syscall(SYS_capget, &header, sets.data()) == 0 &&
           (sets[0].effective & CAP_TO_MASK(CAP_IPC_LOCK)) != 0 &&
           read_attribute("/proc/self/uid_map").ends_with(" 4294967295");
}

/// The limit in KiB, if it can be why host memory got that code. It gets EPERM under a limit of 0.
std::optional<std::uint64_t> memlock_limit_behind(int code) {
    rlimit limit{};
    if ((code != ENOMEM && code != EPERM && code != EAGAIN) ||
        getrlimit(RLIMIT_MEMLOCK, &limit) != 0 || limit.rlim_cur == RLIM_INFINITY ||
        may_lock_any_amount())
        return std::nullopt;
    return limit.rlim_cur / 1024;
}

/// A mistake in what the caller asked for, or in how libfabric was built.
std::string fault_of_request(const Range& range, const Refusal& refusal) {
    if (refusal.code == FI_ENOKEY)
        return "the domain already has a region with that key; ask for another, or for 0";
    if (const auto vendor = vendor_of(range.iface); vendor && refusal.code == FI_ENOSYS) {
        return fmt::format("this libfabric was built without {}, or could not load its runtime; {}",
                           name_of(range.iface), libfabric_cure(*vendor));
    }
    if (refusal.code != FI_EOPNOTSUPP && refusal.code != FI_EINVAL) return {};
    if (range.iface == HmemIface::cuda && range.kind == MemoryKind::vmm &&
        refusal.code == FI_EINVAL &&
        registration_row(*refusal.info).demands_sync == DemandsSync::at_registration) {
        return "before libfabric 1.20, efa sets CUDA's SYNC_MEMOPS, which VMM refuses; upgrade, or "
               "set FI_EFA_SET_CUDA_SYNC_MEMOPS=0";
    }
    constexpr std::array rights = std::to_array<std::pair<std::uint64_t, const char*>>(
        {{FI_READ, "FI_READ"},
         {FI_WRITE, "FI_WRITE"},
         {FI_REMOTE_READ, "FI_REMOTE_READ"},
         {FI_REMOTE_WRITE, "FI_REMOTE_WRITE"}});
    std::vector<std::string> excess;
    for (const auto& [bit, name] : rights) {
        if ((refusal.excess_access & bit) != 0) excess.emplace_back(name);
    }
    if (excess.empty() || refusal.dmabuf_only) return {};
    return fmt::format("the domain's capabilities lack {}; leave that out of the access rights",
                       join(excess, " and "));
}

/// Something that no NIC could register.
std::string fault_of_memory(const Range& range, const Refusal& refusal) {
    if (range.kind == MemoryKind::managed)
        return "it is managed memory, which migrates and so cannot be pinned for this NIC; use "
               "device or pinned memory";
    if (range.iface != HmemIface::system) {
        return range.runtime != nullptr
                   ? range.runtime->why_not_for_rdma(range.address, range.length)
                   : "";
    }
    // Each rail's region counts again, so the limit may be reached on any of them. It is not
    // reached while another rail still takes the memory.
    const auto limit = memlock_limit_behind(refusal.code);
    if (!limit || refusal.try_other_rails()) return {};
    return fmt::format(
        "the memlock limit is {} KiB for all regions together, and this one has {} KiB; {}", *limit,
        (range.length + 1023) / 1024, memlock_cure);
}

std::string fault_of_nic(const Range& range, const Refusal& refusal) {
    if (const auto other =
            refusal.earlier_taker ? refusal.earlier_taker : refusal.try_other_rails())
        return fmt::format("{} takes the same memory, so this NIC is at fault; {}", *other,
                           faulty_nic_cure);
    if (refusal.dmabuf_only) return {};
    const int code = refusal.try_host_memory();
    if (code == 0) return {};
    if (const auto limit = memlock_limit_behind(code))
        return fmt::format("the memlock limit of {} KiB is used up; {}", *limit, memlock_cure);
    return fmt::format("it refuses {} host memory too, so this NIC is at fault; {}",
                       range.iface == HmemIface::system ? "other" : "plain", faulty_nic_cure);
}

/// The kernel has no way from this network's driver to this vendor's memory.
std::string fault_of_kernel(const Range& range, const Refusal& refusal) {
    const auto vendor = vendor_of(range.iface);
    const auto core = core_of_stack(refusal.info->fabric_attr->prov_name);
    if (!vendor || !core || refusal.dmabuf_only ||
        registration_row(name_of(*core), 0).dmabuf != DmabufUse::imports ||
        row_of(*vendor).may_register_without_dmabuf)
        return {};
    // InfiniBand and RoCE share their modules.
    const Network network = sole_network_of(*core).value_or(Network::infiniband);
    const PeerMemorySign* const wanted = recommended_peer_memory(*vendor, network);
    if (wanted == nullptr)
        return fmt::format("{} reaches {}'s memory only as a dma-buf", name_of(*core),
                           title_of(*vendor));
    const std::string sys = environment("HWLOC_FSROOT").value_or("") + "/sys/";
    const auto is_loaded = [&](const PeerMemorySign& sign) {
        return sign.serves(*vendor, network) && access((sys + sign.path).c_str(), F_OK) == 0;
    };
    if (std::ranges::any_of(peer_memory_signs, is_loaded)) {
        return range.kind == MemoryKind::vmm
                   ? "the peer-memory module does not take this VMM, as when it has several "
                     "pieces; make dma-buf work, or allocate it in one piece, as PyTorch does "
                     "under "
                     "PYTORCH_CUDA_ALLOC_CONF=expandable_segments:False"
                   : "";
    }
    return fmt::format("no peer-memory module lets the NIC reach the GPU; {}, or make dma-buf work",
                       wanted->cure);
}

}  // namespace

std::string diagnose(const Range& range, const Refusal& refusal) {
    if (range.iface != HmemIface::system && (refusal.info->caps & FI_HMEM) == 0) {
        return fmt::format(
            "the domain was opened without FI_HMEM, so it cannot take {} memory; ask fi_getinfo "
            "for FI_HMEM, with FI_MR_HMEM in mr_mode, or copy through host memory if the provider "
            "does not offer that",
            name_of(range.iface));
    }
    std::string cause;
    for (const auto find : {fault_of_request, fault_of_memory, fault_of_nic, fault_of_kernel}) {
        if (cause.empty()) cause = find(range, refusal);
    }
    if (cause.empty() && refusal.dmabuf_only) {
        return fmt::format(
            "the dma-buf policy is 'always', but {}; 'auto' would register by address",
            refusal.dmabuf_failure);
    }
    std::string text =
        fmt::format("{}: {}", libfabric_error_text(refusal.code),
                    cause.empty() ? "FI_LOG_LEVEL=warn and `fabtopo doctor` may say why" : cause);
    if (!refusal.dmabuf_failure.empty())
        text += fmt::format(" (dma-buf: {})", refusal.dmabuf_failure);
    return text;
}

}  // namespace ft

// A libfabric provider that reports the NICs of a recorded machine, and records what reaches
// fi_mr_regattr. It moves no data.
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cstdlib>
#include <cstring>
#include <utility>

#include <rdma/fabric.h>
#include <rdma/fi_domain.h>
#include <rdma/fi_endpoint.h>
#include <rdma/fi_errno.h>

#include "prov/provider_abi.hpp"
#include "test/fakes/world/world.hpp"

namespace {

constexpr std::uint64_t dmabuf_flag = 1ULL << 40U;
constexpr std::uint64_t cores_only_flag = 1ULL << 59U;

const fake::Record& options() { return fake::setting("provider"); }

bool is_named(const char* name) { return options().text("name", "efa") == name; }

template <typename Object>
int close_object(fid* object) {
    delete reinterpret_cast<Object*>(object);
    return 0;
}

// ---- NICs. libfabric copies and frees them through these. ----

struct FakeNic {
    fid_nic nic;
    fi_bus_attr bus;
    fi_link_attr link;
};

fid_nic* new_nic(const fi_bus_attr& bus, const fi_link_attr& link);

fi_ops nic_ops = [] {
    fi_ops ops{};
    ops.size = sizeof ops;
    ops.close = close_object<FakeNic>;
    ops.control = [](fid* object, int command, void* copy) {
        const auto* const source = reinterpret_cast<FakeNic*>(object);
        if (command == FI_DUP) *static_cast<fid_nic**>(copy) = new_nic(source->bus, source->link);
        return command == FI_DUP ? 0 : -FI_ENOSYS;
    };
    ops.tostr = [](const fid* /*object*/, char* /*text*/, std::size_t /*room*/) { return 0; };
    return ops;
}();

fid_nic* new_nic(const fi_bus_attr& bus, const fi_link_attr& link) {
    auto* const made = new FakeNic{{}, bus, link};
    made->nic = {{FI_CLASS_NIC, nullptr, &nic_ops}, nullptr, &made->bus, &made->link, nullptr};
    return &made->nic;
}

// ---- Regions ----

struct FakeDomain {
    fid_domain domain;
    const fake::Record* nic;
    bool has_hmem;
};

struct FakeMr {
    fid_mr mr;
    std::size_t record;
    fid* endpoint;
};

/// An endpoint's context, if it has one, counts the regions that are bound to it. cxi refuses to
/// close an endpoint until they are gone.
void count_bound(const fid* endpoint, int by) {
    if (endpoint != nullptr && endpoint->context != nullptr)
        *static_cast<int*>(endpoint->context) += by;
}

fi_ops mr_ops = [] {
    fi_ops ops{};
    ops.size = sizeof ops;
    ops.close = [](fid* object) {
        static bool was_busy = false;
        if (options().has("busy_once") && !std::exchange(was_busy, true)) return -FI_EBUSY;
        count_bound(reinterpret_cast<FakeMr*>(object)->endpoint, -1);
        fake::adjust("region", -1);
        return close_object<FakeMr>(object);
    };
    ops.bind = [](fid* object, fid* endpoint, std::uint64_t /*flags*/) {
        if (endpoint->fclass != FI_CLASS_EP) return -FI_EINVAL;
        reinterpret_cast<FakeMr*>(object)->endpoint = endpoint;
        count_bound(endpoint, 1);
        return 0;
    };
    ops.control = [](fid* object, int command, void* /*argument*/) {
        const auto* const region = reinterpret_cast<FakeMr*>(object);
        if (command != FI_ENABLE || region->endpoint == nullptr) return -FI_EINVAL;
        fake::mark_enabled(region->record);
        return 0;
    };
    return ops;
}();

fake::Registration describe(const FakeDomain& domain, const fi_mr_attr& attr, std::uint64_t flags) {
    fake::Registration seen{domain.nic->text("domain"), attr.iface, attr.device.reserved};
    seen.access = attr.access;
    seen.key = attr.requested_key;
    seen.flags = flags;
    if (!fake::context_stack().empty()) seen.context = fake::context_stack().back();
    if (options().has("wide_attr")) {
        const auto* const bytes = reinterpret_cast<const char*>(&attr);
        seen.tail_is_zero =
            std::all_of(bytes + 80, bytes + 112, [](char byte) { return byte == 0; });
    }
    // psm3 and sockets never look at the flag, and take the dma-buf's struct for an iovec.
    if ((flags & dmabuf_flag) == 0 || is_named("psm3") || is_named("sockets")) {
        seen.address = reinterpret_cast<std::uintptr_t>(attr.mr_iov->iov_base);
        seen.length = attr.mr_iov->iov_len;
        return seen;
    }
    std::array<std::uint64_t, 4> dmabuf{};  // descriptor, offset, length, base
    std::memcpy(dmabuf.data(), attr.mr_iov, sizeof dmabuf);
    seen.address = dmabuf[3] + dmabuf[1];
    seen.length = dmabuf[2];
    if (is_named("cxi")) return seen;  // it ignores the descriptor
    fake::Export exported;
    if (pread(static_cast<int>(dmabuf[0] & 0xffffffffU), &exported, sizeof exported, 0) ==
            sizeof exported &&
        exported.first == dmabuf[3] && dmabuf[1] + dmabuf[2] <= exported.size)
        seen.dmabuf = exported;
    return seen;
}

bool is_on_gpu(std::uintptr_t address) {
    constexpr std::array owners{fake::Owner::cuda, fake::Owner::rocm, fake::Owner::ze,
                                fake::Owner::neuron};
    return std::ranges::any_of(owners, [&](fake::Owner owner) {
        const auto block = fake::block_at(owner, reinterpret_cast<void*>(address));
        return block && block->kind != fake::Kind::pinned && block->kind != fake::Kind::locked;
    });
}

int verdict_on(const FakeDomain& domain, const fake::Registration& seen) {
    if (domain.nic->has("fails")) return -static_cast<int>(domain.nic->number("fails"));
    if (seen.iface == FI_HMEM_SYSTEM || !domain.has_hmem)
        return options().has("needs_dmabuf") && is_on_gpu(seen.address) ? -FI_EFAULT : 0;
    if (options().has("built_without")) return -FI_ENOSYS;
    if ((seen.flags & dmabuf_flag) != 0 && (is_named("psm3") || is_named("sockets"))) return 0;
    if ((seen.flags & dmabuf_flag) != 0 && !is_named("cxi"))
        return seen.dmabuf && !options().has("refuses_dmabuf") ? 0 : -FI_EOPNOTSUPP;
    return options().has("needs_dmabuf") ? -FI_EFAULT : 0;
}

int regattr(fid* object, const fi_mr_attr* attr, std::uint64_t flags, fid_mr** mr) {
    const FakeDomain& domain = *reinterpret_cast<FakeDomain*>(object);
    const fake::Registration seen = describe(domain, *attr, flags);
    const std::size_t record = fake::record(seen);
    if (const int status = verdict_on(domain, seen)) return status;
    fake::adjust("region", 1);
    *mr = &(new FakeMr{{{FI_CLASS_MR, attr->context, &mr_ops}, nullptr, record}, record, nullptr})
               ->mr;
    return 0;
}

int regv(fid* object, const iovec* iov, std::size_t count, std::uint64_t access,
         std::uint64_t offset, std::uint64_t key, std::uint64_t flags, fid_mr** mr, void* context) {
    std::array<fi_mr_attr, 2> attr{};  // room for the members of later versions
    attr[0].mr_iov = iov;
    attr[0].iov_count = count;
    attr[0].access = access;
    attr[0].offset = offset;
    attr[0].requested_key = key;
    attr[0].context = context;
    return regattr(object, attr.data(), flags, mr);
}

int reg(fid* object, const void* address, std::size_t length, std::uint64_t access,
        std::uint64_t offset, std::uint64_t key, std::uint64_t flags, fid_mr** mr, void* context) {
    const iovec iov{const_cast<void*>(address), length};
    return regv(object, &iov, 1, access, offset, key, flags, mr, context);
}

// ---- Fabrics and domains ----

template <typename Object>
fi_ops closing_ops = [] {
    fi_ops ops{};
    ops.size = sizeof ops;
    ops.close = close_object<Object>;
    return ops;
}();

fi_ops_mr domain_mr_ops{sizeof(fi_ops_mr), reg, regv, regattr};

/// As efa does, it refuses to do without CUDA's copies if the NIC does not reach the GPU.
fi_ops_ep endpoint_ops = [] {
    fi_ops_ep ops{};
    ops.size = sizeof ops;
    ops.setopt = [](fid* /*endpoint*/, int /*level*/, int /*name*/, const void* /*value*/,
                    std::size_t /*size*/) { return options().has("stages") ? -FI_EOPNOTSUPP : 0; };
    return ops;
}();

fi_ops_domain domain_ops = [] {
    fi_ops_domain ops{};
    ops.size = sizeof ops;
    ops.endpoint = [](fid_domain* /*domain*/, fi_info* /*info*/, fid_ep** endpoint, void* context) {
        *endpoint = new fid_ep{};
        (*endpoint)->fid = {FI_CLASS_EP, context, &closing_ops<fid_ep>};
        (*endpoint)->ops = &endpoint_ops;
        return 0;
    };
    return ops;
}();

int open_domain(fid_fabric* /*fabric*/, fi_info* info, fid_domain** domain, void* context) {
    for (const fake::Record& nic : fake::records("nic")) {
        if (nic.text("domain") != info->domain_attr->name) continue;
        *domain = &(new FakeDomain{{{FI_CLASS_DOMAIN, context, &closing_ops<FakeDomain>},
                                    &domain_ops,
                                    &domain_mr_ops},
                                   &nic,
                                   (info->caps & FI_HMEM) != 0})
                       ->domain;
        return 0;
    }
    return -FI_ENODEV;
}

fi_ops_fabric fabric_ops = [] {
    fi_ops_fabric ops{};
    ops.size = sizeof ops;
    ops.domain = open_domain;
    return ops;
}();

int open_fabric(fi_fabric_attr* /*attr*/, fid_fabric** fabric, void* context) {
    *fabric = new fid_fabric{{FI_CLASS_FABRIC, context, &closing_ops<fid_fabric>}, &fabric_ops, 0};
    return 0;
}

fi_info* info_of(const fake::Record& nic, bool hmem) {
    fi_info* const info = fi_allocinfo();
    info->caps = FI_MSG | FI_RMA | (hmem ? FI_HMEM : 0);
    info->ep_attr->type = FI_EP_RDM;
    info->fabric_attr->name = strdup("recorded");
    info->domain_attr->name = strdup(nic.text("domain").c_str());
    info->domain_attr->mr_key_size = 4;
    info->domain_attr->mr_iov_limit = 1;
    info->domain_attr->mr_mode = FI_MR_LOCAL | FI_MR_VIRT_ADDR | FI_MR_ALLOCATED | FI_MR_PROV_KEY |
                                 (hmem ? FI_MR_HMEM : 0) |
                                 (options().has("mr_endpoint") ? FI_MR_ENDPOINT : 0);
    const fake::Address at = fake::address_of(nic.text("pci"));
    fi_bus_attr bus{FI_BUS_PCI, {}};
    bus.attr.pci = {static_cast<std::uint16_t>(at.domain), static_cast<std::uint8_t>(at.bus),
                    static_cast<std::uint8_t>(at.device), static_cast<std::uint8_t>(at.function)};
    info->nic = new_nic(
        bus, {nullptr, 0, nic.number("gbps") * std::size_t{1'000'000'000}, FI_LINK_UP, nullptr});
    return info;
}

/// As efa does, it gives FI_HMEM only when asked, and then demands FI_MR_HMEM.
int getinfo(std::uint32_t /*version*/, const char* /*node*/, const char* /*service*/,
            std::uint64_t flags, const fi_info* hints, fi_info** list) {
    const bool hmem = hints != nullptr ? (hints->caps & FI_HMEM) != 0 : !options().has("no_hmem");
    const fi_domain_attr* const wanted = hints != nullptr ? hints->domain_attr : nullptr;
    if (hints != nullptr && hints->ep_attr != nullptr && hints->ep_attr->type != FI_EP_UNSPEC &&
        hints->ep_attr->type != FI_EP_RDM)
        return -FI_ENODATA;
    if ((flags & cores_only_flag) != 0 || (hmem && options().has("no_hmem")) ||
        (hmem && wanted != nullptr && (wanted->mr_mode & FI_MR_HMEM) == 0))
        return -FI_ENODATA;
    *list = nullptr;
    fi_info** link = list;
    for (const fake::Record& nic : fake::records("nic")) {
        if (wanted != nullptr && wanted->name != nullptr && nic.text("domain") != wanted->name)
            continue;
        *link = info_of(nic, hmem);
        link = &(*link)->next;
    }
    return *list != nullptr ? 0 : -FI_ENODATA;
}

}  // namespace

/// Of two providers with one name, libfabric keeps the one with the higher version.
extern "C" __attribute__((visibility("default"))) fi_provider* fi_prov_ini() {
    static const auto* const name = new std::string(options().text("name", "efa"));
    static fi_provider provider{FI_VERSION(999, 0), fi_version(), {}, name->c_str(), getinfo,
                                open_fabric,        [] {}};
    return &provider;
}

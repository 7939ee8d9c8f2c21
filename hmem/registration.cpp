#include "hmem/registration.hpp"

#include <fcntl.h>

#include <array>
#include <cstring>
#include <utility>

#include <rdma/fi_endpoint.h>
#include <rdma/fi_errno.h>

#include "hmem/endpoint_options.hpp"
#include "hmem/mr_attr.hpp"
#include "topo/base/error.hpp"
#include "topo/base/libfabric.hpp"
#include "topo/base/mr_abi.hpp"
#include "topo/model/registration_table.hpp"

namespace ft {
namespace {

/// FI_SEND and FI_RECV are always in it, since efa derives the NIC's local rights from them.
std::uint64_t access_allowed_by(const fi_info& info) {
    constexpr std::uint64_t directions = FI_READ | FI_WRITE | FI_REMOTE_READ | FI_REMOTE_WRITE;
    const std::uint64_t named = info.caps & directions;
    const bool has_rma = (info.caps & (FI_RMA | FI_ATOMIC)) != 0;
    return FI_SEND | FI_RECV | (has_rma && named == 0 ? directions : named);
}

std::string domain_name(const Target& target) {
    const char* const name = target.info->domain_attr->name;
    return name != nullptr ? name : "the domain";
}

void bind_to_endpoint(fid_mr* mr, fid_ep* endpoint) {
    int status = fi_mr_bind(mr, &endpoint->fid, 0);
    if (status == 0) status = fi_mr_enable(mr);
    if (status != 0)
        throw Error(-status, "the region cannot be bound to the endpoint and enabled: {}",
                    libfabric_error_text(-status));
}

}  // namespace

iovec Registrar::bytes_of(Extent extent) const noexcept {
    return {reinterpret_cast<void*>(range_.address + extent.offset), extent.length};
}

std::uint64_t Registrar::access_on(const Target& target) const noexcept {
    if (options_.request != nullptr) return options_.request->access;
    return options_.access != 0 ? options_.access : access_allowed_by(*target.info);
}

const Registrar::Export& Registrar::export_as(Way way) {
    if (const auto known = exports_.find(way); known != exports_.end()) return known->second;
    Export made;
    try {
        made.dmabuf =
            range_.runtime->export_dmabuf(range_.address, range_.length, way == Way::dmabuf_pcie);
    } catch (const Error& error) {
        made.failure = fmt::format("the export fails: {}", error.what());
    }
    return exports_.emplace(way, std::move(made)).first->second;
}

int Registrar::try_way(const Target& target, const Piece& piece, Way way, std::uint64_t flags,
                       Region& region) {
    const iovec plain = bytes_of(piece.extent);
    WideMrAttr wide;
    fi_mr_attr& attr = wide.attr;
    if (options_.request != nullptr) {
        std::memcpy(static_cast<void*>(&wide), options_.request,
                    mr_attr_size(target.info->fabric_attr->api_version));
    } else {
        attr.mr_iov = &plain;
        attr.iov_count = 1;
        attr.access = access_on(target);
        attr.requested_key = piece.key;
        attr.context = options_.context;
    }
    set_iface(attr, range_.iface, range_.hmem_device);

    MrDmabuf dmabuf{};
    Descriptor kept;
    if (way != Way::plain) {
        const auto& [file, offset] = export_as(way).dmabuf;
        if (registration_row(*target.info).dmabuf == DmabufUse::keeps) {
            kept = Descriptor(fcntl(file.get(), F_DUPFD_CLOEXEC, 0));
            if (!kept.is_open()) return -errno;
        }
        dmabuf = {kept.is_open() ? kept.get() : file.get(), 0, offset + piece.extent.offset,
                  piece.extent.length, reinterpret_cast<void*>(range_.address - offset)};
        attr.mr_iov = reinterpret_cast<const iovec*>(&dmabuf);
    }

    fid_mr* mr = nullptr;
    const bool any_key = options_.request == nullptr && piece.key == 0;
    const int status = call_regattr(target, attr, options_.flags | flags, any_key, mr);
    if (status == 0)
        region = {std::move(kept),
                  {mr, CloseMr()},
                  way,
                  target.has_mode(FI_MR_VIRT_ADDR) ? range_.address + piece.extent.offset : 0,
                  piece.extent};
    return status;
}

int Registrar::try_address(const Target& target, const Piece& piece, const Ways& ways,
                           Region& region) {
    const int status =
        try_way(target, piece, Way::plain, ways.bypasses_cache ? mr_no_cache_flag : 0, region);
    if (status == 0 && ways.empties_cache) region.mr.get_deleter().caching_domain = target.domain;
    return status;
}

int Registrar::try_dmabuf(const Target& target, const Piece& piece, Region& region,
                          std::string& failure) {
    failure = dmabuf_obstacle(range_, options_, *target.info);
    if (!failure.empty()) return -FI_EOPNOTSUPP;
    // Only a GPU that is coherent with its processor grants the mapping through PCIe.
    if (target.pcie_mapping && export_as(Way::dmabuf_pcie).failure.empty() &&
        try_way(target, piece, Way::dmabuf_pcie, mr_dmabuf_flag, region) == 0)
        return 0;
    failure = export_as(Way::dmabuf).failure;
    if (!failure.empty()) return -FI_EOPNOTSUPP;
    const int status = try_way(target, piece, Way::dmabuf, mr_dmabuf_flag, region);
    if (status != 0)
        failure = fmt::format("the provider refuses it: {}", libfabric_error_text(-status));
    return status;
}

bool Registrar::would_providers_export_fail(const Target& target, int dmabuf_code) {
    // No provider tries where the device cannot export, or where the kernel cannot import. verbs
    // finds the latter out by one export, whose descriptor it never closes.
    if (range_.runtime == nullptr || dmabuf_code == FI_ENOSYS ||
        !range_.runtime->can_export(range_.owner.ordinal.value_or(0)).value_or(true))
        return false;
    const bool ours_failed = dmabuf_obstacle(range_, options_, *target.info).empty();
    if (ours_failed || range_.kind == MemoryKind::managed) return true;
    const std::uintptr_t end = range_.address + range_.length;
    const auto first = range_.runtime->find(range_.address, end);
    return !first || first->end.value_or(end) < end || !export_as(Way::dmabuf).failure.empty();
}

Region Registrar::try_each_way(const Target& target, const Piece& piece, Refusal& refusal) {
    const bool on_device = range_.iface != HmemIface::system;
    // Such a domain would ignore the interface, and take the address for host memory.
    if (on_device && (target.info->caps & FI_HMEM) == 0) {
        refusal.code = FI_EOPNOTSUPP;
        return {};
    }
    const Ways ways = choose_ways(range_, options_, target);
    refusal.dmabuf_only = ways.order == WayOrder::dmabuf_only;
    if (on_device && options_.dmabuf == DmabufPolicy::never)
        refusal.dmabuf_failure = "the policy is 'never'";

    Region region;
    if (ways.order == WayOrder::dmabuf_first || refusal.dmabuf_only) {
        refusal.code = -try_dmabuf(target, piece, region, refusal.dmabuf_failure);
        if (region.mr || refusal.dmabuf_only || refusal.code == FI_ENOKEY) return region;
    }
    // The provider's failed export is harmless only if the kernel can pin the memory without one.
    if (ways.address_makes_provider_export && would_providers_export_fail(target, refusal.code)) {
        refusal.code = try_as_host_memory(target, bytes_of(piece.extent));
        if (refusal.code != 0) return region;
    }
    refusal.code = -try_address(target, piece, ways, region);
    const bool hopeless = refusal.code == FI_ENOSYS || refusal.code == FI_ENOKEY;
    if (!region.mr && ways.order == WayOrder::address_first && !hopeless)
        try_dmabuf(target, piece, region, refusal.dmabuf_failure);
    return region;
}

void Registrar::make_usable(const Target& target, const Region& region) {
    if (options_.request == nullptr && target.has_mode(FI_MR_ENDPOINT) &&
        target.endpoint != nullptr)
        bind_to_endpoint(region.mr.get(), target.endpoint);
    if (range_.runtime == nullptr) return;
    if (!synchronizes_copies_)
        synchronizes_copies_ = range_.runtime->synchronize_copies(range_.address, range_.length);
    if (!*synchronizes_copies_) allow_unsynchronized_memory(target, access_on(target));
}

std::optional<std::string> Registrar::try_others(const Target& refuser, Extent extent,
                                                 std::span<const Target> others) {
    for (const Target& target : others) {
        if (Refusal unused{target.info};
            target.domain != refuser.domain && try_each_way(target, {extent, 0}, unused).mr)
            return domain_name(target);
    }
    return std::nullopt;
}

Region Registrar::register_one(const Target& target, const Piece& piece,
                               std::span<const Target> others) {
    if (options_.request == nullptr && target.has_mode(FI_MR_ENDPOINT) &&
        target.endpoint == nullptr && !options_.may_stay_unbound)
        throw Error(FI_EINVAL,
                    "the domain has FI_MR_ENDPOINT; give the endpoint to bind the region to");
    Refusal refusal{target.info};
    Region region = try_each_way(target, piece, refusal);
    if (!region.mr) {
        refusal.excess_access = access_on(target) & ~access_allowed_by(*target.info);
        refusal.earlier_taker = taker_;
        refusal.try_other_rails = [&] { return try_others(target, piece.extent, others); };
        refusal.try_host_memory = [&] {
            std::array<char, 64> bytes{};
            return try_as_host_memory(target, {bytes.data(), bytes.size()});
        };
        Range refused = range_;
        refused.address += piece.extent.offset;
        refused.length = piece.extent.length;
        throw Error(refusal.code, "{}", diagnose(refused, refusal));
    }
    make_usable(target, region);
    return region;
}

std::vector<Region> Registrar::register_on(const Target& target, std::span<const Extent> extents,
                                           std::span<const Target> others) {
    std::vector<Region> regions;
    regions.reserve(extents.size());
    for (const Extent& extent : extents) {
        const std::uint64_t key = options_.key != 0 ? options_.key + regions.size() : 0;
        try {
            regions.push_back(register_one(target, {extent, key}, others));
        } catch (const Error& error) {
            throw Error(error.code(), "cannot register {} bytes of {} memory on {}: {}",
                        extent.length, name_of(range_.kind), domain_name(target), error.what());
        }
    }
    if (!taker_) taker_ = domain_name(target);
    return regions;
}

Region Registrar::register_on(const Target& target) {
    const Extent whole{0, range_.length};
    return std::move(register_on(target, {&whole, 1}, {}).front());
}

}  // namespace ft

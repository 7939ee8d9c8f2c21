#include <algorithm>
#include <cstddef>
#include <memory>
#include <optional>

#include <fabtopo/fabtopo.h>

#include "api/buffer.hpp"
#include "api/handle.hpp"
#include "api/sized.hpp"
#include "api/status.hpp"
#include "core/transfer/registration.hpp"
#include "topo/base/libfabric.hpp"

struct fabtopo_registration : ft::Registration {
    fabtopo_registration(const fabtopo& handle, const ft::Range& range,
                         const ft::PoolOptions& options)
        : Registration(handle.topology, handle.nics, range, options), topology(handle) {}

    const fabtopo& topology;
};

namespace {

static_assert(static_cast<int>(ft::Cut::by_numa) == FABTOPO_CUT_BY_NUMA);
static_assert(static_cast<int>(ft::DmabufPolicy::never) + FABTOPO_DMABUF_AUTO ==
              FABTOPO_DMABUF_NEVER);
static_assert(offsetof(fabtopo_mr_options, max_region_length) % alignof(fabtopo_mr_options) == 0,
              "a new member must not lie in the padding of the released struct");

ft::PoolOptions pool_options_of(const fabtopo_mr_options* given, const ft::Range& range) {
    const fabtopo_mr_options known = ft::read_sized(given, "fabtopo_mr_options");
    const auto policy = static_cast<unsigned>(known.dmabuf);
    if (policy > FABTOPO_DMABUF_NEVER)
        throw ft::Error(FI_EINVAL, "{} is not a dma-buf policy", policy);
    const auto cut = static_cast<unsigned>(known.cut);
    if (cut > FABTOPO_CUT_BY_NUMA) throw ft::Error(FI_EINVAL, "{} is not a fabtopo_cut", cut);
    if (cut == FABTOPO_CUT_NEVER && known.max_region_length != 0)
        throw ft::Error(FI_EINVAL, "max_region_length needs a `cut` other than FABTOPO_CUT_NEVER");
    ft::MrOptions mr{known.access, known.requested_key, known.flags, known.context};
    mr.dmabuf = policy == FABTOPO_DMABUF_DEFAULT
                    ? ft::dmabuf_policy_setting(range.iface)
                    : static_cast<ft::DmabufPolicy>(policy - FABTOPO_DMABUF_AUTO);
    return {.mr = mr,
            .cut = static_cast<ft::Cut>(cut),
            .max_region_length =
                known.max_region_length != 0 ? known.max_region_length : ft::unlimited_bytes,
            .best_effort = known.best_effort != 0};
}

/// The distance between the members of the caller's array, whose structs may have another size than
/// ours. Those that are left zeroed tell nothing, so it is the first word that is not 0.
size_t stride_of(const fabtopo_domain* domains, size_t count) {
    const auto* const words = reinterpret_cast<const size_t*>(domains);
    // No header has had a shorter struct, so this much belongs to the array.
    constexpr size_t least_size = offsetof(fabtopo_domain, pcie_mapping) + sizeof(size_t);
    const auto* const end = words + count * (least_size / sizeof(size_t));
    const auto* const size = std::find_if(words, end, [](size_t word) { return word != 0; });
    if (size == end) return least_size;
    const auto offset = static_cast<size_t>(size - words) * sizeof(size_t);
    if (offset % *size != 0)
        throw ft::Error(FI_EINVAL,
                        "a fabtopo_domain lacks its size; set it to sizeof(struct fabtopo_domain)");
    ft::shared_size(*reinterpret_cast<const fabtopo_domain*>(size), "fabtopo_domain",
                    2 * sizeof(size_t), alignof(fabtopo_domain));
    return *size;
}

ft::DomainList domain_list_of(const fabtopo_domain* domains, size_t count, bool may_have_gaps) {
    const size_t stride = stride_of(domains, count);
    return {count, [=](size_t index) -> std::optional<ft::Target> {
                const auto* const member = reinterpret_cast<const fabtopo_domain*>(
                    reinterpret_cast<const unsigned char*>(domains) + index * stride);
                if (may_have_gaps && member->domain == nullptr) return std::nullopt;
                return ft::target_of(member, index);
            }};
}

ft::Range range_in(const fabtopo& handle, const fabtopo_buffer& buffer) {
    ft::Range range = ft::range_of(buffer);
    if (buffer.accelerator != nullptr) {
        handle.require_own(buffer.accelerator);
        range.accelerator = static_cast<ft::AcceleratorId>(buffer.accelerator->index);
    }
    return range;
}

int report_close(int status) noexcept {
    if (status == 0) return 0;
    return ft::guarded([&] {
        throw ft::Error(-status, "libfabric keeps a region open: {}; close what still uses it",
                        ft::libfabric_error_text(-status));
    });
}

}  // namespace

int fabtopo_nic_selector(const fabtopo* topology, const fabtopo_nic* nic, const char** variable,
                         const char** value) {
    if (value != nullptr) *value = nullptr;
    if (const int status = ft::begin_call(__func__, variable, topology, nic, value)) return status;
    if (!topology->owns(nic)) return ft::fail(FI_EINVAL, "the NIC is not of this topology");
    return ft::guarded([&] {
        const ft::VariableValue selector =
            ft::endpoint_selector(topology->topology, static_cast<ft::NicId>(nic->id));
        *variable = selector.variable;
        *value = selector.value;
    });
}

int fabtopo_register(const fabtopo* topology, const fabtopo_buffer* buffer,
                     const fabtopo_domain* domain, const fabtopo_mr_options* options,
                     fabtopo_registration** registration) {
    if (const int status = ft::begin_call(__func__, registration, topology, buffer, domain))
        return status;
    return ft::guarded([&] {
        const ft::Range range = range_in(*topology, *buffer);
        auto made = std::make_unique<fabtopo_registration>(*topology, range,
                                                           pool_options_of(options, range));
        made->register_on_domain(ft::target_of(domain));
        *registration = made.release();
    });
}

int fabtopo_register_rails(const fabtopo* topology, const fabtopo_buffer* buffer,
                           const fabtopo_domain* domains, size_t count,
                           const fabtopo_mr_options* options, fabtopo_registration** registration) {
    if (const int status = ft::begin_call(__func__, registration, topology, buffer, domains))
        return status;
    // A buffer that no lookup has filled is refused before its rails are read.
    ft::Range range;
    if (const int status = ft::guarded([&] { range = range_in(*topology, *buffer); }))
        return status;
    if (const int status = topology->check_set(*buffer->rails)) return status;
    return ft::guarded([&] {
        ft::PoolOptions chosen = pool_options_of(options, range);
        chosen.closest = buffer->rails == buffer->closest;
        chosen.own_set = !topology->is_host_set(buffer->rails);
        auto made = std::make_unique<fabtopo_registration>(*topology, range, chosen);
        made->register_on_rails(topology->ids_of(*buffer->rails),
                                domain_list_of(domains, count, chosen.best_effort));
        *registration = made.release();
    });
}

int fabtopo_register_attr(const fabtopo* topology, const fabtopo_buffer* buffer,
                          const fabtopo_domain* domain, const fi_mr_attr* attr, uint64_t flags,
                          fid_mr** mr, int* descriptor) {
    if (descriptor != nullptr) *descriptor = -1;
    if (const int status = ft::begin_call(__func__, mr, topology, buffer, domain, attr, descriptor))
        return status;
    int nested_status = 0;
    const int status = ft::guarded([&] {
        if (ft::is_registering()) {
            nested_status = fi_mr_regattr(ft::target_of(domain).domain, attr, flags, mr);
            return;
        }
        const ft::Range range = range_in(*topology, *buffer);
        ft::Region region = ft::register_as_requested(topology->topology, range,
                                                      ft::target_of(domain), *attr, flags);
        *mr = region.mr.release();
        *descriptor = region.dmabuf.release();
    });
    if (nested_status != 0)
        return ft::fail(-nested_status, "{}", "the provider refuses one of fabtopo's attempts");
    return status;
}

size_t fabtopo_region_count(const fabtopo_registration* registration) {
    return registration != nullptr ? registration->regions().all().size() : 0;
}

const fabtopo_region* fabtopo_region_at(const fabtopo_registration* registration, size_t index) {
    return index < fabtopo_region_count(registration) ? registration->regions().all()[index]
                                                      : nullptr;
}

const fabtopo_region* fabtopo_region_for(const fabtopo_registration* registration,
                                         const fabtopo_nic* nic, size_t offset) {
    if (registration == nullptr) return nullptr;
    if (nic == nullptr) return registration->regions().find(std::nullopt, offset);
    if (!registration->topology.owns(nic)) return nullptr;
    return registration->regions().find(static_cast<ft::NicId>(nic->id), offset);
}

const fabtopo_failure* fabtopo_failure_at(const fabtopo_registration* registration, size_t index) {
    return registration != nullptr ? registration->failure_at(index) : nullptr;
}

int fabtopo_registration_add(fabtopo_registration* registration, const fabtopo_nic* nic,
                             const fabtopo_domain* domains, size_t count) {
    if (const int status = ft::require_arguments(__func__, registration, nic, domains))
        return status;
    if (const int status = registration->topology.check_own(nic)) return status;
    return ft::guarded([&] {
        registration->add(static_cast<ft::NicId>(nic->id), domain_list_of(domains, count, true));
    });
}

int fabtopo_registration_drop(fabtopo_registration* registration, const fabtopo_nic* nic) {
    if (const int status = ft::require_arguments(__func__, registration, nic)) return status;
    if (const int status = registration->topology.check_own(nic)) return status;
    const ft::NoCancellation no_cancellation;
    return report_close(registration->drop(static_cast<ft::NicId>(nic->id)));
}

int fabtopo_deregister(fabtopo_registration* registration) {
    if (registration == nullptr) return 0;
    const ft::NoCancellation no_cancellation;
    if (const int status = report_close(registration->close())) return status;
    delete registration;
    return 0;
}

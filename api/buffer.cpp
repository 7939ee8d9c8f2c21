#include "api/buffer.hpp"

#include <cstddef>

#include "api/handle.hpp"
#include "api/sized.hpp"
#include "api/status.hpp"
#include "hmem/mr_attr.hpp"

namespace {

static_assert(static_cast<int>(ft::MemoryKind::vmm) == FABTOPO_MEMORY_VMM);

/// Its size in the first release, which every later one accepts.
constexpr std::size_t least_buffer_size =
    offsetof(fabtopo_buffer, internal) + sizeof(fabtopo_buffer::internal);

static_assert(sizeof(fabtopo_buffer) == least_buffer_size,
              "once it grows, look_up() must fill it by write_sized(), which is slower");

template <typename Classify>
int look_up(const fabtopo* topology, fabtopo_buffer* buffer, fi_mr_attr* attr, Classify classify) {
    return ft::guarded([&] {
        ft::shared_size(*buffer, "fabtopo_buffer", least_buffer_size);
        const std::size_t size = buffer->size;
        *buffer = {};
        buffer->size = size;
        ft::Range range = classify();
        const fabtopo::ScopedRails& rails =
            topology->rails_of(ft::owner_of_range(topology->topology, range));
        *buffer = {
            .size = size,
            .range = {reinterpret_cast<void*>(range.address), range.length},
            .kind = static_cast<fabtopo_memory>(range.kind),
            .iface = static_cast<fi_hmem_iface>(range.iface),
            .device = range.hmem_device,
            .numa = ft::number_or_minus_one(range.numa),
            .accelerator = topology->accelerator_or_null(range.accelerator),
            .partition = ft::number_or_minus_one(range.partition),
            .rails = &std::get<FABTOPO_SHARE>(rails),
            .closest = &std::get<FABTOPO_CLOSEST>(rails),
            .internal = {range.runtime, range.owner.context, range.owner.ordinal.value_or(-1)}};
        if (attr == nullptr) return;
        attr->mr_iov = &buffer->range;
        attr->iov_count = 1;
        ft::set_iface(*attr, range.iface, range.hmem_device);
    });
}

}  // namespace

ft::Range ft::range_of(const fabtopo_buffer& buffer) {
    if (buffer.size < least_buffer_size || buffer.rails == nullptr)
        throw Error(FI_EINVAL, "the buffer is not from a lookup that succeeded");
    return {.address = reinterpret_cast<std::uintptr_t>(buffer.range.iov_base),
            .length = buffer.range.iov_len,
            .kind = static_cast<MemoryKind>(buffer.kind),
            .iface = static_cast<HmemIface>(buffer.iface),
            .hmem_device = buffer.device,
            .runtime = static_cast<Runtime*>(buffer.internal.runtime),
            .owner = {buffer.internal.ordinal >= 0 ? std::optional(buffer.internal.ordinal)
                                                   : std::nullopt,
                      buffer.internal.context}};
}

ft::Target ft::target_of(const fabtopo_domain* given, size_t index) {
    const fabtopo_domain domain = read_sized(given, "fabtopo_domain");
    if (domain.domain == nullptr || domain.info == nullptr || domain.info->domain_attr == nullptr ||
        domain.info->fabric_attr == nullptr)
        throw ft::Error(FI_EINVAL, "domain {} lacks its fid_domain or its fi_info", index);
    return {domain.domain, domain.info, domain.endpoint, domain.pcie_mapping != 0};
}

const char* fabtopo_memory_name(fabtopo_memory kind) {
    return static_cast<unsigned>(kind) <= FABTOPO_MEMORY_VMM
               ? ft::name_of(static_cast<ft::MemoryKind>(kind))
               : nullptr;
}

int fabtopo_lookup(const fabtopo* topology, const void* address, size_t length,
                   fabtopo_buffer* buffer, fi_mr_attr* attr) {
    if (const int status = ft::require_arguments(__func__, topology, buffer)) return status;
    return look_up(topology, buffer, attr,
                   [&] { return ft::classify(topology->runtimes, address, length); });
}

int fabtopo_lookup_on(const fabtopo* topology, const fabtopo_accelerator* accelerator, int device,
                      const void* address, size_t length, fabtopo_buffer* buffer,
                      fi_mr_attr* attr) {
    if (const int status = ft::require_arguments(__func__, topology, accelerator, buffer))
        return status;
    return look_up(topology, buffer, attr, [&] {
        topology->require_own(accelerator);
        return ft::classify_on(topology->runtimes,
                               static_cast<ft::AcceleratorId>(accelerator->index), device, address,
                               length);
    });
}

int fabtopo_memory_kind(const fabtopo* topology, const void* address, fabtopo_memory* kind) {
    if (const int status = ft::begin_call(__func__, kind, topology)) return status;
    return ft::guarded(
        [&] { *kind = static_cast<fabtopo_memory>(ft::memory_kind(topology->runtimes, address)); });
}

int fabtopo_allocation_id(const fabtopo_buffer* buffer, uint64_t* id) {
    if (const int status = ft::begin_call(__func__, id, buffer)) return status;
    return ft::guarded([&] {
        const ft::Range range = ft::range_of(*buffer);
        if (range.runtime == nullptr)
            throw ft::Error(FI_ENODATA, "only a runtime can tell, and none owns this memory");
        *id = range.runtime->allocation_id(range.address, range.length);
    });
}

int fabtopo_call_in_context(const fabtopo_buffer* buffer, int (*work)(void*), void* argument) {
    if (const int status = ft::require_arguments(__func__, buffer, work)) return status;
    int result = 0;
    const int status = ft::guarded([&] {
        const ft::Range range = ft::range_of(*buffer);
        const ft::ContextScope scope(range.runtime, range.owner);
        result = work(argument);
    });
    return status != 0 ? status : result;
}

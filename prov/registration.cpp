#include "prov/registration.hpp"

#include <array>
#include <cstring>
#include <optional>
#include <span>
#include <utility>

#include "prov/module.hpp"
#include "prov/patch.hpp"
#include "topo/base/descriptor.hpp"
#include "topo/base/mr_abi.hpp"

namespace ft::prov {
namespace {

WideMrAttr attr_of(std::span<const iovec> ranges, std::uint64_t access, std::uint64_t offset,
                   std::uint64_t key, void* context) {
    WideMrAttr wide;
    wide.attr.mr_iov = ranges.data();
    wide.attr.iov_count = ranges.size();
    wide.attr.access = access;
    wide.attr.offset = offset;
    wide.attr.requested_key = key;
    wide.attr.context = context;
    return wide;
}

/// Whose memory a request names.
struct RequestedMemory {
    int refusal = 0;
    std::optional<fabtopo_buffer>
        device{};  ///< Nothing for a request that goes to the core as it is.

    [[nodiscard]] bool is_left_alone() const { return refusal == 0 && !device; }
};

RequestedMemory refuse(const RegistrationHandler& handler, const iovec& range, int code,
                       const char* reason) {
    FI_WARN(&self(), FI_LOG_MR, "cannot register %zu bytes at %p on domain %s of %s: %s\n",
            range.iov_len, range.iov_base, handler.name.c_str(), handler.stack.c_str(), reason);
    return {code};
}

RequestedMemory memory_of(const RegistrationHandler& handler, const iovec& range) {
    // The first byte decides: cores may take host ranges that are not mapped, even all of memory.
    // Host memory must cost little, since older efa registers it in the middle of a transfer.
    fabtopo_memory kind = FABTOPO_MEMORY_HOST;
    int status = fabtopo_memory_kind(handler.topology, range.iov_base, &kind);
    if (status == 0 && (kind == FABTOPO_MEMORY_HOST || kind == FABTOPO_MEMORY_PINNED)) return {};
    fabtopo_buffer buffer{};
    buffer.size = sizeof buffer;
    if (status == 0)
        status = fabtopo_lookup(handler.topology, range.iov_base, range.iov_len, &buffer, nullptr);
    if (status != 0) return refuse(handler, range, status, fabtopo_last_error());
    if (handler.has_hmem()) return {0, buffer};
    if (buffer.kind == FABTOPO_MEMORY_MANAGED) return {};  // the processor can reach it
    return refuse(handler, range, -FI_EOPNOTSUPP,
                  "it is device memory, and the domain lacks FI_HMEM; ask for it in the hints' "
                  "caps, with FI_MR_HMEM in mr_mode, from a core that has it");
}

RequestedMemory memory_of(const RegistrationHandler& handler, std::span<const iovec> ranges,
                          std::uint64_t flags) {
    if ((flags & FI_HMEM_HOST_ALLOC) != 0 || ranges.data() == nullptr) return {};
    const auto place = [](const RequestedMemory& memory) {
        return memory.device ? std::pair(memory.device->iface, memory.device->device)
                             : std::pair(FI_HMEM_SYSTEM, 0);
    };
    std::optional<RequestedMemory> first;
    for (const iovec& range : ranges) {
        if (range.iov_len == 0) continue;
        const RequestedMemory memory = memory_of(handler, range);
        if (memory.refusal != 0) return memory;
        if (!first) first = memory;
        if (place(memory) != place(*first)) {
            return refuse(handler, range, -FI_EINVAL,
                          "the region's ranges are not all of one device");
        }
    }
    return first.value_or(RequestedMemory());
}

/// The range that a program's own dma-buf stands for. It is empty if the program does not tell.
iovec range_of_dmabuf(const fi_mr_attr& attr) {
    const auto* const dmabuf = reinterpret_cast<const MrDmabuf*>(attr.mr_iov);
    if (dmabuf->base == nullptr) return {};
    return {static_cast<char*>(dmabuf->base) + dmabuf->offset, dmabuf->length};
}

/// A program that names the interface itself gets the library's way of registering if the lookup
/// agrees with it, and is otherwise left alone.
RequestedMemory memory_named_in(const RegistrationHandler& handler, const fi_mr_attr& attr,
                                std::uint64_t flags) {
    if ((flags & FI_HMEM_HOST_ALLOC) != 0 || attr.iov_count != 1) return {};
    const iovec range = (flags & mr_dmabuf_flag) != 0 ? range_of_dmabuf(attr) : *attr.mr_iov;
    fabtopo_buffer buffer{};
    buffer.size = sizeof buffer;
    if (fabtopo_lookup(handler.topology, range.iov_base, range.iov_len, &buffer, nullptr) != 0 ||
        buffer.iface != attr.iface)
        return {};
    buffer.device = attr.device.cuda;
    return {0, buffer};
}

RequestedMemory memory_in(const RegistrationHandler& handler, const fi_mr_attr& attr,
                          std::uint64_t flags) {
    if (attr.mr_iov == nullptr || attr.iov_count == 0) return {};
    // Without FI_HMEM the member is ignored, and may be absent or hold anything.
    if (handler.has_hmem() && attr.iface != FI_HMEM_SYSTEM)
        return memory_named_in(handler, attr, flags);
    if ((flags & mr_dmabuf_flag) == 0)
        return memory_of(handler, {attr.mr_iov, attr.iov_count}, flags);
    const iovec range = range_of_dmabuf(attr);
    return memory_of(handler, {&range, 1}, flags);
}

/// The regions that are kept may hold what a new one needs, such as room in the GPU's PCIe window.
/// So they close after a failure, as those in the core's own cache do.
int register_on_core(const RegistrationHandler& handler, const fi_mr_attr* attr,
                     std::uint64_t flags, fid_mr** mr) {
    const int status = handler.core->regattr(handler.domain, attr, flags, mr);
    if (status == 0 || !handler.cache || !handler.cache->close_idle()) return status;
    return handler.core->regattr(handler.domain, attr, flags, mr);
}

int register_by_address(const RegistrationHandler& handler, const fabtopo_buffer& buffer,
                        const fi_mr_attr& attr, std::uint64_t flags, fid_mr** mr) {
    WideMrAttr wide;
    std::memcpy(static_cast<void*>(&wide), &attr, mr_attr_size(handler.api_version));
    wide.attr.iface = buffer.iface;
    wide.attr.device.reserved = 0;
    wide.attr.device.cuda = buffer.device;
    auto work = [&] { return register_on_core(handler, &wide.attr, flags, mr); };
    return fabtopo_call_in_context(
        &buffer, [](void* own) { return (*static_cast<decltype(work)*>(own))(); }, &work);
}

/// The domain as the library is to see it: a registration on this goes to the core, and not back
/// into our patch.
class CoreDomain {
public:
    explicit CoreDomain(const RegistrationHandler& handler) : handler_(handler) {
        domain_.fid.context = this;
        domain_.mr = &ops_;
        ops_.regattr = [](fid* self, const fi_mr_attr* attr, std::uint64_t flags, fid_mr** mr) {
            auto& own = *static_cast<CoreDomain*>(self->context);
            own.last_flags_ = flags;
            ++own.tries_;
            return register_on_core(own.handler_, attr, flags, mr);
        };
        info_.caps = handler.caps;
        info_.fabric_attr = &fabric_attr_;
        info_.domain_attr = &domain_attr_;
        fabric_attr_.prov_name = const_cast<char*>(handler.stack.c_str());
        fabric_attr_.api_version = handler.api_version;
        fabric_attr_.prov_version = handler.provider_version;
        domain_attr_.name = const_cast<char*>(handler.name.c_str());
        domain_attr_.mr_mode = handler.mr_mode;
    }
    CoreDomain(const CoreDomain&) = delete;
    CoreDomain& operator=(const CoreDomain&) = delete;
    ~CoreDomain() = default;

    [[nodiscard]] fabtopo_domain get() {
        return {sizeof(fabtopo_domain), &domain_, &info_,
                handler_.endpoints ? handler_.endpoints->as_one() : nullptr, 0};
    }

    [[nodiscard]] bool was_given_dmabuf() const { return (last_flags_ & mr_dmabuf_flag) != 0; }
    [[nodiscard]] int tries() const { return tries_; }

private:
    const RegistrationHandler& handler_;
    std::uint64_t last_flags_ = 0;
    int tries_ = 0;
    fid_domain domain_{};
    fi_ops_mr ops_{};
    fi_info info_{};
    fi_fabric_attr fabric_attr_{};
    fi_domain_attr domain_attr_{};
};

/// Runs `patch` on a new region, and closes the region if that throws.
template <typename Patch>
int patch_region(fid_mr** mr, Patch patch) {
    const int status = guarded([&] {
        patch(**mr);
        return 0;
    });
    if (status != 0) fi_close(&std::exchange(*mr, nullptr)->fid);
    return status;
}

int register_device(const RegistrationHandler& handler, const RequestedMemory& memory,
                    const fi_mr_attr& attr, std::uint64_t flags, fid_mr** mr) {
    if (!memory.device) return memory.refusal;
    const RegionCache::Request request{*memory.device, attr.access, flags};
    const bool caches =
        handler.cache && attr.iov_count == 1 && (flags & (mr_dmabuf_flag | mr_no_cache_flag)) == 0;
    if (fid_mr* const known = caches ? handler.cache->find(request, attr.context) : nullptr) {
        *mr = known;
        return 0;
    }
    if (caches && handler.cache->is_known_fallback(request) &&
        register_by_address(handler, *memory.device, attr, flags, mr) == 0)
        return 0;

    CoreDomain core(handler);
    const fabtopo_domain domain = core.get();
    int descriptor = -1;
    const int status = fabtopo_register_attr(handler.topology, &*memory.device, &domain, &attr,
                                             flags, mr, &descriptor);
    if (status != 0) {
        FI_WARN(&self(), FI_LOG_MR, "%s\n", fabtopo_last_error());
        return status;
    }
    return patch_region(mr, [&](fid_mr& region) {
        // Closing the region then closes the descriptor too.
        if (descriptor >= 0) Patches<Descriptor>::add(region.fid, Descriptor(descriptor));
        if (!caches) return;
        if (core.was_given_dmabuf()) {
            RegionCache::adopt(handler.cache, request, region);
        } else if (core.tries() > 1) {
            handler.cache->note_fallback(request);
        }
    });
}

}  // namespace

int RegistrationHandler::reg(const void* address, std::size_t length, std::uint64_t access,
                             std::uint64_t offset, std::uint64_t key, std::uint64_t flags,
                             fid_mr** mr, void* context) const noexcept {
    const std::array ranges{iovec{const_cast<void*>(address), length}};
    const RequestedMemory memory = memory_of(*this, ranges, flags);
    if (memory.is_left_alone())
        return core->reg(domain, address, length, access, offset, key, flags, mr, context);
    return register_device(*this, memory, attr_of(ranges, access, offset, key, context).attr, flags,
                           mr);
}

int RegistrationHandler::regv(const iovec* ranges, std::size_t count, std::uint64_t access,
                              std::uint64_t offset, std::uint64_t key, std::uint64_t flags,
                              fid_mr** mr, void* context) const noexcept {
    const RequestedMemory memory = memory_of(*this, {ranges, count}, flags);
    if (memory.is_left_alone())
        return core->regv(domain, ranges, count, access, offset, key, flags, mr, context);
    return register_device(*this, memory,
                           attr_of({ranges, count}, access, offset, key, context).attr, flags, mr);
}

int RegistrationHandler::regattr(const fi_mr_attr* attr, std::uint64_t flags,
                                 fid_mr** mr) const noexcept {
    if (attr == nullptr) return core->regattr(domain, attr, flags, mr);
    const RequestedMemory memory = memory_in(*this, *attr, flags);
    if (memory.is_left_alone()) return core->regattr(domain, attr, flags, mr);
    return register_device(*this, memory, *attr, flags, mr);
}

}  // namespace ft::prov

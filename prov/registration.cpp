#include "prov/registration.hpp"

#include <array>
#include <cstring>
#include <optional>
#include <span>

#include "prov/module.hpp"

namespace ft::prov {
namespace {

// FI_MR_DMABUF and struct fi_mr_dmabuf, which came with libfabric 1.20.
constexpr std::uint64_t dmabuf_flag = 1ULL << 40U;
struct DmabufRange {
    int fd;
    std::uint64_t offset;
    std::size_t length;
    char* base;
};

/// Has room for the members of newer APIs than our headers have.
struct WideAttr {
    fi_mr_attr attr{};
    std::array<std::uint64_t, 16> newer{};
};

/// How much of fi_mr_attr a program of that API has.
std::size_t attr_size(std::uint32_t api) {
    std::size_t size = offsetof(fi_mr_attr, device) + sizeof(fi_mr_attr::device);
    if (api >= FI_VERSION(1, 19)) size += sizeof(void*);                       // hmem_data
    if (api >= FI_VERSION(1, 22)) size += sizeof(std::size_t);                 // page_size
    if (api >= FI_VERSION(2, 0)) size += sizeof(void*) + sizeof(std::size_t);  // sub-regions
    return size;
}

WideAttr attr_of(std::span<const iovec> ranges, std::uint64_t access, std::uint64_t offset,
                 std::uint64_t key, void* context) {
    WideAttr wide;
    wide.attr.mr_iov = ranges.data();
    wide.attr.iov_count = ranges.size();
    wide.attr.access = access;
    wide.attr.offset = offset;
    wide.attr.requested_key = key;
    wide.attr.context = context;
    return wide;
}

/// Whose memory a request names.
struct Owner {
    int refusal = 0;
    std::optional<fabtopo_buffer> device{};  ///< Nothing for what the core takes as host memory.

    [[nodiscard]] bool is_host() const { return refusal == 0 && !device; }
};

Owner refuse(const Registrar& registrar, const iovec& range, int code, const char* reason) {
    FI_WARN(&self(), FI_LOG_MR, "cannot register %zu bytes at %p on domain %s: %s\n", range.iov_len,
            range.iov_base, registrar.title.c_str(), reason);
    return {code};
}

Owner owner_of(const Registrar& registrar, const iovec& range) {
    // The first byte decides: cores may take host ranges that are not mapped, even all of memory.
    // Host memory must cost little, since older efa registers it in the middle of a transfer.
    fabtopo_memory kind = FABTOPO_MEMORY_HOST;
    int status = fabtopo_memory_kind(registrar.topology, range.iov_base, &kind);
    if (status == 0 && (kind == FABTOPO_MEMORY_HOST || kind == FABTOPO_MEMORY_PINNED)) return {};
    fabtopo_buffer buffer{};
    buffer.size = sizeof buffer;
    if (status == 0)
        status =
            fabtopo_lookup(registrar.topology, range.iov_base, range.iov_len, &buffer, nullptr);
    if (status != 0) return refuse(registrar, range, status, fabtopo_last_error());
    if (registrar.has_hmem) return {0, buffer};
    if (buffer.kind == FABTOPO_MEMORY_MANAGED) return {};  // the processor can reach it
    return refuse(registrar, range, -FI_EOPNOTSUPP,
                  "it is device memory, and the domain lacks FI_HMEM; ask for it in the hints' "
                  "caps, with FI_MR_HMEM in mr_mode, from a core that has it");
}

Owner owner_of(const Registrar& registrar, std::span<const iovec> ranges, std::uint64_t flags) {
    if ((flags & FI_HMEM_HOST_ALLOC) != 0 || ranges.data() == nullptr) return {};
    const auto place = [](const Owner& owner) {
        return owner.device ? std::pair(owner.device->iface, owner.device->device)
                            : std::pair(FI_HMEM_SYSTEM, 0);
    };
    std::optional<Owner> first;
    for (const iovec& range : ranges) {
        if (range.iov_len == 0) continue;
        const Owner owner = owner_of(registrar, range);
        if (owner.refusal != 0) return owner;
        if (!first) first = owner;
        if (place(owner) != place(*first)) {
            return refuse(registrar, range, -FI_EINVAL,
                          "the region's ranges are not all of one device");
        }
    }
    return first.value_or(Owner());
}

Owner owner_in(const Registrar& registrar, const fi_mr_attr& attr, std::uint64_t flags) {
    // Without FI_HMEM the member is ignored, and may be absent or hold anything.
    if (registrar.has_hmem && attr.iface != FI_HMEM_SYSTEM) return {};
    if (attr.mr_iov == nullptr || attr.iov_count == 0) return {};
    if ((flags & dmabuf_flag) == 0)
        return owner_of(registrar, {attr.mr_iov, attr.iov_count}, flags);

    const auto* const dmabuf = reinterpret_cast<const DmabufRange*>(attr.mr_iov);
    if (dmabuf->base == nullptr) return {};
    const iovec range{dmabuf->base + dmabuf->offset, dmabuf->length};
    return owner_of(registrar, {&range, 1}, flags);
}

int register_device(const Registrar& registrar, const Owner& owner, WideAttr wide,
                    std::uint64_t flags, fid_mr** mr) {
    if (!owner.device) return owner.refusal;
    wide.attr.iface = owner.device->iface;
    // Some cores read all 64 bits. Every interface's member is an int at the union's start.
    wide.attr.device.reserved = 0;
    wide.attr.device.cuda = owner.device->device;
    auto work = [&] { return registrar.core->regattr(registrar.domain, &wide.attr, flags, mr); };
    return fabtopo_call_in_context(
        &*owner.device, [](void* call) { return (*static_cast<decltype(work)*>(call))(); }, &work);
}

}  // namespace

int Registrar::reg(const void* address, std::size_t length, std::uint64_t access,
                   std::uint64_t offset, std::uint64_t key, std::uint64_t flags, fid_mr** mr,
                   void* context) const noexcept {
    const std::array ranges{iovec{const_cast<void*>(address), length}};
    const Owner owner = owner_of(*this, ranges, flags);
    if (owner.is_host())
        return core->reg(domain, address, length, access, offset, key, flags, mr, context);
    return register_device(*this, owner, attr_of(ranges, access, offset, key, context), flags, mr);
}

int Registrar::regv(const iovec* ranges, std::size_t count, std::uint64_t access,
                    std::uint64_t offset, std::uint64_t key, std::uint64_t flags, fid_mr** mr,
                    void* context) const noexcept {
    const Owner owner = owner_of(*this, {ranges, count}, flags);
    if (owner.is_host())
        return core->regv(domain, ranges, count, access, offset, key, flags, mr, context);
    return register_device(*this, owner, attr_of({ranges, count}, access, offset, key, context),
                           flags, mr);
}

int Registrar::regattr(const fi_mr_attr* attr, std::uint64_t flags, fid_mr** mr) const noexcept {
    if (attr == nullptr) return core->regattr(domain, attr, flags, mr);
    const Owner owner = owner_in(*this, *attr, flags);
    if (owner.is_host()) return core->regattr(domain, attr, flags, mr);
    if (owner.refusal != 0) return owner.refusal;
    WideAttr wide;
    std::memcpy(static_cast<void*>(&wide), attr, attr_size(api_version));
    return register_device(*this, owner, wide, flags, mr);
}

}  // namespace ft::prov

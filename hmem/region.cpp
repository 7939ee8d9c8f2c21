#include "hmem/region.hpp"

#include <atomic>
#include <utility>

#include <rdma/fi_errno.h>

#include "topo/base/mr_abi.hpp"
#include "topo/model/registration_table.hpp"

namespace ft {
namespace {

thread_local bool registering = false;

/// From the top down, away from the small keys that programs choose.
std::uint64_t next_key(const fi_info& info) {
    static std::atomic<std::uint64_t> taken = 1;
    const std::size_t bytes = info.domain_attr->mr_key_size;
    const std::uint64_t largest =
        bytes == 0 || bytes >= 4 ? 0x7fff'ffff : (1ULL << (8 * bytes)) - 1;
    return largest - taken++ % largest;
}

}  // namespace

/// The old FI_MR_BASIC stands for several bits.
bool Target::has_mode(int bit) const noexcept {
    constexpr int basic = 1;
    const int mode = info->domain_attr->mr_mode;
    return ((mode == basic ? FI_MR_VIRT_ADDR | FI_MR_PROV_KEY : mode) & bit) != 0;
}

int CloseMr::operator()(fid_mr* mr) const noexcept {
    const int status = fi_close(&mr->fid);
    if (status == 0 && caching_domain != nullptr) empty_cache(caching_domain);
    return status;
}

int Region::close() noexcept {
    if (const int status = mr ? mr.get_deleter()(mr.get()) : 0) return status;
    static_cast<void>(mr.release());
    dmabuf = Descriptor();
    return 0;
}

bool is_registering() noexcept { return registering; }

int call_regattr(const Target& target, fi_mr_attr& attr, std::uint64_t flags, bool any_key,
                 fid_mr*& mr) {
    const bool searches = any_key && !target.has_mode(FI_MR_PROV_KEY);
    const bool was_registering = std::exchange(registering, true);
    int status = -FI_ENOKEY;
    for (int tries = searches ? 256 : 1; status == -FI_ENOKEY && tries > 0; --tries) {
        if (searches) attr.requested_key = next_key(*target.info);
        status = fi_mr_regattr(target.domain, &attr, flags, &mr);
    }
    registering = was_registering;
    return status;
}

int try_as_host_memory(const Target& target, iovec bytes) {
    WideMrAttr wide;
    wide.attr.mr_iov = &bytes;
    wide.attr.iov_count = 1;
    wide.attr.access = FI_SEND | FI_RECV;
    const bool caches = registration_row(*target.info).caches(target.info->domain_attr->mr_mode);
    fid_mr* mr = nullptr;
    const int status = call_regattr(target, wide.attr, caches ? mr_no_cache_flag : 0, true, mr);
    if (status == 0) fi_close(&mr->fid);
    return -status;
}

/// libfabric has no call for it. But when a registration fails, its cache releases the regions that
/// nobody uses and tries again, and nothing is ever mapped in the first page.
void empty_cache(fid_domain* domain) noexcept {
    const iovec unmapped{reinterpret_cast<void*>(1), 1};
    WideMrAttr wide;
    wide.attr.mr_iov = &unmapped;
    wide.attr.iov_count = 1;
    wide.attr.access = FI_RECV;
    fid_mr* mr = nullptr;
    if (fi_mr_regattr(domain, &wide.attr, 0, &mr) == 0) fi_close(&mr->fid);
}

}  // namespace ft

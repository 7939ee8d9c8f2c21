#include "prov/region_cache.hpp"

#include <algorithm>
#include <limits>
#include <optional>
#include <utility>

#include "prov/module.hpp"
#include "prov/patch.hpp"

namespace ft::prov {
namespace {

std::optional<std::uint64_t> allocation_of(const fabtopo_buffer& buffer) {
    std::uint64_t id = 0;
    return fabtopo_allocation_id(&buffer, &id) == 0 ? std::optional(id) : std::nullopt;
}

/// Whether libfabric's own settings let it cache that interface's memory.
bool may_cache(fi_hmem_iface iface) {
    const char* const setting = iface == FI_HMEM_CUDA   ? "mr_cuda_cache_monitor_enabled"
                                : iface == FI_HMEM_ROCR ? "mr_rocr_cache_monitor_enabled"
                                : iface == FI_HMEM_ZE   ? "mr_ze_cache_monitor_enabled"
                                                        : nullptr;
    int enabled = 1;
    return setting != nullptr && (fi_param_get(nullptr, setting, &enabled) != 0 || enabled != 0);
}

}  // namespace

struct RegionCache::Entry {
    Key key;
    fabtopo_buffer buffer;
    std::uint64_t allocation;
    fid_mr* mr;
    int (*close)(fid*) = nullptr;
    std::size_t users = 1;
    bool is_repeated = false;
    bool is_listed = true;           ///< In open_.
    Entries::iterator idle_place{};  ///< While it has no users.

    [[nodiscard]] bool is_current() const { return allocation_of(buffer) == allocation; }
};

struct RegionCache::Adopted {
    std::shared_ptr<RegionCache> cache;
    std::shared_ptr<Entry> entry;

    static int close(fid* region) {
        const Adopted own = Patches<Adopted>::of(*region);  // the close may end the original
        return guarded([&] { return own.cache->release(own.entry); });
    }
};

std::size_t RegionCache::configured_capacity() {
    std::size_t count = 1024;  // libfabric's default
    fi_param_get(nullptr, "mr_cache_max_count", &count);
    return count;
}

RegionCache::Key RegionCache::key_of(const Request& request) noexcept {
    return {request.access, request.flags,
            reinterpret_cast<std::uintptr_t>(request.buffer.range.iov_base),
            request.buffer.range.iov_len};
}

fid_mr* RegionCache::find(const Request& request, void* context) {
    const auto [access, flags, address, length] = key_of(request);
    // A longer region will do too, unless it is VMM, where checking it takes calls for each piece.
    const bool exact = request.buffer.kind == FABTOPO_MEMORY_VMM;
    const std::lock_guard lock(mutex_);
    const auto after = open_.upper_bound(
        {access, flags, address, exact ? length : std::numeric_limits<std::size_t>::max()});
    const std::shared_ptr<Entry> entry =
        after != open_.begin() ? std::prev(after)->second : nullptr;
    bool serves = false;
    if (entry) {
        const auto [its_access, its_flags, start, size] = entry->key;
        serves =
            exact ? entry->key == key_of(request)
                  : its_access == access && its_flags == flags && address + length <= start + size;
    }
    if (serves && entry->is_current()) {
        entry->is_repeated = true;
        if (entry->users++ == 0) {
            idle_.erase(entry->idle_place);
            entry->mr->fid.context = context;
        }
        return entry->mr;
    }
    if (serves) evict(entry);
    evict_some_freed();
    return nullptr;
}

void RegionCache::adopt(const std::shared_ptr<RegionCache>& cache, const Request& request,
                        fid_mr& mr) {
    if (cache->capacity_ == 0 || !may_cache(request.buffer.iface)) return;
    const auto allocation = allocation_of(request.buffer);
    if (!allocation) return;
    const auto entry =
        std::make_shared<Entry>(Entry{key_of(request), request.buffer, *allocation, &mr});
    Patches<Adopted>::add(mr.fid, {cache, entry});
    const std::lock_guard lock(cache->mutex_);
    entry->is_listed = cache->open_.emplace(entry->key, entry).second;
    entry->close = std::exchange(mr.fid.ops->close, Adopted::close);
    const auto earlier = cache->closed_.extract(entry->key);
    entry->is_repeated = earlier && earlier.mapped() == *allocation;
}

int RegionCache::release(const std::shared_ptr<Entry>& entry) {
    const std::lock_guard lock(mutex_);
    if (entry->users > 1) {
        --entry->users;
        return 0;
    }
    if (entry->is_listed && entry->is_repeated) {
        entry->idle_place = idle_.insert(idle_.end(), entry);
        entry->users = 0;
        if (idle_.size() > capacity_) evict(idle_.front());
        return 0;
    }
    if (closed_.size() >= capacity_) closed_.clear();
    closed_.insert_or_assign(entry->key, entry->allocation);
    evict(entry);
    return entry->close(&entry->mr->fid);
}

// NOLINTNEXTLINE(performance-unnecessary-value-param): the caller's copy may be the one erased
void RegionCache::evict(std::shared_ptr<Entry> entry) {
    if (std::exchange(entry->is_listed, false)) open_.erase(entry->key);
    if (entry->users != 0) return;
    idle_.erase(entry->idle_place);
    entry->close(&entry->mr->fid);
}

/// A few in turn, so that a miss costs little however many there are.
void RegionCache::evict_some_freed() {
    for (std::size_t left = std::min<std::size_t>(idle_.size(), 16); left > 0; --left) {
        if (idle_.front()->is_current()) {
            idle_.splice(idle_.end(), idle_, idle_.begin());
        } else {
            evict(idle_.front());
        }
    }
}

void RegionCache::note_fallback(const Request& request) {
    const auto allocation = capacity_ != 0 ? allocation_of(request.buffer) : std::nullopt;
    if (!allocation) return;
    const std::lock_guard lock(mutex_);
    if (fallbacks_.size() >= capacity_) fallbacks_.clear();
    fallbacks_.insert_or_assign(key_of(request), *allocation);
}

bool RegionCache::is_known_fallback(const Request& request) {
    const std::lock_guard lock(mutex_);
    const auto known = fallbacks_.find(key_of(request));
    return known != fallbacks_.end() && allocation_of(request.buffer) == known->second;
}

bool RegionCache::close_idle() {
    const std::lock_guard lock(mutex_);
    const bool had_some = !idle_.empty();
    while (!idle_.empty()) evict(idle_.front());
    return had_some;
}

}  // namespace ft::prov

#pragma once

#include <cstddef>
#include <cstdint>
#include <list>
#include <map>
#include <memory>
#include <mutex>
#include <tuple>

#include <fabtopo/fabtopo.h>

namespace ft::prov {

/// Takes the place of the core's cache, which never holds a dma-buf, so that a program that
/// registers the same memory again and again does not pin it each time.
///
/// An open region keeps its GPU memory alive. So a region stays open after the program's close only
/// once the program has asked for it twice, and closes when its memory is found to have been freed.
class RegionCache {
public:
    struct Request {
        const fabtopo_buffer& buffer;
        std::uint64_t access;
        std::uint64_t flags;
    };

    /// An open region that serves the request, for the program to close. Null if there is none.
    fid_mr* find(const Request& request, void* context);

    /// Takes over the close of a region that was just made for the request.
    static void adopt(const std::shared_ptr<RegionCache>& cache, const Request& request,
                      fid_mr& mr);

    /// Notes that the request went by address, after other tries. The core's cache has that region.
    void note_fallback(const Request& request);
    /// Whether that was noted for this memory, so that those tries need not be made again.
    bool is_known_fallback(const Request& request);

    /// Closes the regions that the program has closed. Gives whether there were any.
    bool close_idle();

private:
    /// Access, flags, address and length.
    using Key = std::tuple<std::uint64_t, std::uint64_t, std::uintptr_t, std::size_t>;
    struct Entry;
    using Entries = std::list<std::shared_ptr<Entry>>;
    struct Adopted;

    static Key key_of(const Request& request) noexcept;
    int release(const std::shared_ptr<Entry>& entry);
    /// Takes it out of the cache, and closes it unless the program still has it.
    void evict(std::shared_ptr<Entry> entry);
    void evict_some_freed();

    const std::size_t capacity_ = configured_capacity();
    static std::size_t configured_capacity();

    std::mutex mutex_;  // guards all below, and the entries
    std::map<Key, std::shared_ptr<Entry>> open_;
    Entries idle_;                         ///< Those that the program has closed, oldest first.
    std::map<Key, std::uint64_t> closed_;  ///< The allocation ids of those that it used only once.
    std::map<Key, std::uint64_t> fallbacks_;  ///< The allocation ids of those that went by address.
};

}  // namespace ft::prov

// The start-up cache, which docs/cache.md describes.
#pragma once

#include <chrono>
#include <functional>
#include <optional>
#include <string>
#include <string_view>

#include "topo/base/log.hpp"
#include "topo/model/machine.hpp"

namespace ft {

/// What the first process to open the live machine found, kept for the others. There is one file
/// for each fingerprint, and nothing that goes wrong here fails an open.
class Cache {
public:
    static constexpr std::size_t max_entries = 32;
    static constexpr std::size_t max_entry_bytes = std::size_t{1} << 20U;
    /// No fingerprint sees everything.
    static constexpr std::chrono::hours max_age{1};
    /// Reading the PCIe links is slow, so one reading serves the ranks that start together. An
    /// entry's access time is that of its last such reading.
    static constexpr std::chrono::seconds link_check_interval{5};

    struct Found {
        Machine machine;
        bool lasting;  ///< False if it may already be out of date, or rests on a passing failure.
        /// Of a file that the answer depends on, and whose path only discovery can tell.
        std::string stamp{};
        std::string link_stamp{};  ///< From settle_pcie_links().
        std::string entry{};       ///< The path of its file. Empty if the cache is not in use.
    };

    /// `setting` is the value of FABTOPO_CACHE.
    Cache(std::string setting, const Log& log,
          std::chrono::milliseconds patience = std::chrono::seconds(15));

    [[nodiscard]] bool is_on() const noexcept { return !folder_.empty(); }

    /// What is stored, else what `discover` finds. While another process is discovering, it
    /// waits for that one's result, for at most its patience.
    Found get(const std::string& fingerprint, const std::function<Found()>& discover) const;

    /// Makes the next reader of that entry check its PCIe links, however recently that was done.
    static void doubt_links(const std::string& entry) noexcept;

private:
    [[nodiscard]] bool prepare_folder() const;
    [[nodiscard]] std::optional<Found> load(const std::string& path,
                                            const std::string& fingerprint) const;
    void store(const std::string& path, const std::string& fingerprint, const Found& found) const;
    void evict() const;

    std::string folder_;
    const Log& log_;
    std::chrono::milliseconds patience_;
};

/// The bytes of an entry: a checksum, the fingerprint, the two stamps and the machine.
std::string pack_entry(const std::string& fingerprint, const Cache::Found& found);
/// Throws an Error if they are damaged, are those of another fingerprint, or the file has changed.
Cache::Found unpack_entry(std::string_view bytes, const std::string& fingerprint);

}  // namespace ft

// Registering a range on libfabric domains, by address or as a dma-buf. The library, the provider,
// the hook and `doctor --probe` all register through this.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "hmem/classify.hpp"
#include "hmem/diagnosis.hpp"
#include "hmem/region.hpp"
#include "hmem/ways.hpp"

namespace ft {

/// Registers one range, on any number of domains. While it exists the range's context is current,
/// and a dma-buf that it exports stays open. The regions do not depend on it.
class Registrar {
public:
    /// `taker` names a NIC that is known to take the range, for the message of a failure.
    Registrar(const Range& range, const MrOptions& options,
              std::optional<std::string> taker = std::nullopt)
        : range_(range),
          options_(options),
          context_(range.runtime, range.owner),
          taker_(std::move(taker)) {}

    /// All the extents, or none. Throws an Error with libfabric's code, that names the domain, the
    /// cause and the cure. To find the cause, it may try the memory on `others`.
    std::vector<Region> register_on(const Target& target, std::span<const Extent> extents,
                                    std::span<const Target> others);
    /// The whole range.
    Region register_on(const Target& target);

private:
    /// One region to make.
    struct Piece {
        Extent extent;
        std::uint64_t key;  ///< 0 takes any that is free.
    };

    /// What the runtime made of the whole range.
    struct Export {
        Dmabuf dmabuf{Descriptor()};
        std::string failure{};  ///< Empty if there is a dma-buf.
    };

    /// Tries each way that choose_ways() gives. The region has no `mr` if all fail.
    Region try_each_way(const Target& target, const Piece& piece, Refusal& refusal);
    /// These three give 0 or libfabric's negative code.
    int try_way(const Target& target, const Piece& piece, Way way, std::uint64_t flags,
                Region& region);
    int try_address(const Target& target, const Piece& piece, const Ways& ways, Region& region);
    int try_dmabuf(const Target& target, const Piece& piece, Region& region, std::string& failure);

    const Export& export_as(Way way);
    /// Whether a provider that exports by itself would try that and fail. `dmabuf_code` is what
    /// became of our own dma-buf.
    bool would_providers_export_fail(const Target& target, int dmabuf_code);
    [[nodiscard]] iovec bytes_of(Extent extent) const noexcept;
    [[nodiscard]] std::uint64_t access_on(const Target& target) const noexcept;
    /// Does what must follow a registration before the region can carry data.
    void make_usable(const Target& target, const Region& region);

    /// The name of a domain besides `refuser` that takes the memory now.
    std::optional<std::string> try_others(const Target& refuser, Extent extent,
                                          std::span<const Target> others);
    Region register_one(const Target& target, const Piece& piece, std::span<const Target> others);

    Range range_;
    MrOptions options_;
    ContextScope context_;
    std::map<Way, Export> exports_;
    std::optional<bool> synchronizes_copies_;
    std::optional<std::string> taker_;  // the first domain that took all its extents
};

}  // namespace ft

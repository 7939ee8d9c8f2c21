// What a `struct fabtopo*` of the C API points to.
#pragma once

#include <array>
#include <atomic>
#include <deque>
#include <map>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include <fabtopo/fabtopo.h>

#include "api/details.hpp"
#include "api/status.hpp"
#include "core/runtimes.hpp"
#include "core/topology.hpp"
#include "core/transfer/rail_owner.hpp"
#include "core/transfer/rail_sets.hpp"

/// A topology, and every struct that a query can return, built once so that queries only point.
struct fabtopo {
    /// By fabtopo_scope.
    using ScopedRails = std::array<fabtopo_rails, 2>;

    explicit fabtopo(ft::Topology source);
    fabtopo(const fabtopo&) = delete;
    fabtopo& operator=(const fabtopo&) = delete;
    ~fabtopo() = default;

    /// Whether the caller's pointer is one of ours.
    [[nodiscard]] bool owns(const fabtopo_accelerator* accelerator) const noexcept;
    [[nodiscard]] bool owns(const fabtopo_nic* nic) const noexcept;
    /// Returns 0 if it is, and fails if not. It throws nothing, so that a query allocates nothing.
    template <typename Item>
    int check_own(const Item* item) const noexcept {
        return owns(item) ? 0 : ft::fail(FI_EINVAL, "{}", foreign_message(item));
    }
    /// Throws an Error unless it is.
    template <typename Item>
    void require_own(const Item* item) const {
        if (!owns(item)) throw ft::Error(FI_EINVAL, "{}", foreign_message(item));
    }
    /// Returns 0 if the set has only our NICs, each once, and fails if not.
    [[nodiscard]] int check_set(const fabtopo_rails& rails) const noexcept;
    /// Throws an Error unless the rails are ours.
    [[nodiscard]] std::vector<ft::NicId> ids_of(const fabtopo_rails& rails) const;

    [[nodiscard]] const fabtopo_accelerator* accelerator_or_null(
        std::optional<ft::AcceleratorId> id) const noexcept {
        return id ? &accelerators[*id] : nullptr;
    }

    /// Fails as fabtopo_accelerator_by_pci() does.
    int find_accelerator(const char* pci, std::size_t& index) const noexcept;
    /// Fails as fabtopo_rails_by_numa() does.
    int find_numa(int numa, std::size_t& index) const noexcept;
    /// The memory that the calls of <fabtopo/pairing.h> name. Fails as they do.
    int find_owner(const fabtopo_accelerator* accelerator, int numa,
                   ft::RailOwner& owner) const noexcept;

    /// For an owner from find_owner(). It is put in order when first asked for, in room that the
    /// open has set aside.
    [[nodiscard]] const fabtopo_rails& backups_of(const ft::RailOwner& owner) const;

    /// A list of several accelerators, or one that an attached NIC leads, is made when first asked
    /// for.
    [[nodiscard]] const ScopedRails& rails_of(const ft::RailOwner& owner) const;

    /// Whether it is one of the lists that a lookup gives for host memory.
    [[nodiscard]] bool is_host_set(const fabtopo_rails* rails) const noexcept;

    const ft::Topology topology;
    const ft::RailSets rail_sets{topology};
    std::vector<fabtopo_nic> nics;
    std::vector<fabtopo_accelerator> accelerators;
    std::vector<std::uint64_t> accelerator_keys;  ///< Of their addresses, packed for the search.
    std::vector<fabtopo_numa_node> numa_nodes;
    std::vector<ScopedRails> accelerator_rails;
    std::vector<ScopedRails> numa_rails;
    ScopedRails all_rails{};

    // These touch a vendor's library, so they wait until they are asked for.
    const ft::Runtimes runtimes = ft::runtimes_of(topology.machine);
    std::array<ft::Lazy<std::vector<fabtopo_device>>, ft::all_runtimes.size()> devices;
    std::vector<ft::Lazy<std::vector<fabtopo_route>>> routes{topology.machine.accelerators.size()};
    // Few programs ask for these, so they wait too.
    ft::Lazy<ft::PublishedDetails> details;
    ft::Lazy<ft::PublishedSplits> splits;
    ft::Lazy<std::vector<std::vector<int>>> cpu_shares;
    std::vector<ft::Lazy<ft::PublishedExplanation>> explanations{
        topology.machine.accelerators.size()};

private:
    struct BackupList {
        std::atomic<bool> ready = false;
        fabtopo_rails rails{};
    };

    static const char* foreign_message(const fabtopo_accelerator* /*accelerator*/) noexcept {
        return "the accelerator is not from this topology";
    }
    static const char* foreign_message(const fabtopo_nic* /*nic*/) noexcept {
        return "the NIC is not from this topology";
    }

    const char* keep(const std::optional<ft::PciAddress>& address);
    fabtopo_rails keep(const std::vector<ft::NicId>& ids) const;
    fabtopo_nic describe(ft::NicId id);

    std::deque<std::string> strings_;
    mutable std::mutex mutex_;  // guards the next four, once the handle is open
    mutable std::deque<std::vector<const fabtopo_nic*>> lists_;
    mutable std::map<ft::RailOwner, ScopedRails> combined_rails_;
    mutable std::vector<BackupList> backups_;  // the accelerators', then the NUMA nodes'
    mutable std::vector<const fabtopo_nic*> backup_room_;  // an equal part for each of those
};

namespace ft {

/// The C API's way to say "unknown" of a number or an enum.
template <typename Value>
int number_or_minus_one(std::optional<Value> value) noexcept {
    return value ? static_cast<int>(*value) : -1;
}

/// A caller's text, which is null where it is not given.
inline std::optional<std::string> given(const char* text) {
    return text != nullptr ? std::optional<std::string>(text) : std::nullopt;
}

/// Throws an Error for a value that is no runtime.
RuntimeKind kind_of(fabtopo_runtime runtime);

/// Gives the caller one of the two, or fails.
int pick_scope(const fabtopo::ScopedRails& both, fabtopo_scope scope,
               const fabtopo_rails** rails) noexcept;

}  // namespace ft

#pragma once

#include <array>
#include <atomic>
#include <memory>

#include "hmem/runtime.hpp"
#include "hmem/visibility.hpp"
#include "topo/base/library.hpp"

namespace ft {

/// All runtimes, over one machine, which must outlive this. Threads may share it.
class Runtimes {
public:
    Runtimes(const Machine& machine, ListMig list_mig)
        : machine_(machine), list_mig_(std::move(list_mig)) {}

    [[nodiscard]] const Machine& machine() const noexcept { return machine_; }
    [[nodiscard]] const ListMig& list_mig() const noexcept { return list_mig_; }

    /// Null unless the process has loaded its library, and that has all we need.
    [[nodiscard]] Runtime* loaded(RuntimeKind kind) const;

    /// Loads its library if need be, but does not start it. Throws an Error (ENOSYS) with the
    /// reason.
    [[nodiscard]] Runtime& load(RuntimeKind kind) const;

private:
    struct Slot {
        Lazy<Runtime> runtime;
        mutable std::atomic<std::uint64_t> absent_in = 0;  ///< A Library::generation().
    };

    const Machine& machine_;
    ListMig list_mig_;
    std::array<Slot, all_runtimes.size()> slots_;
};

// One in each runtime's file. They throw an Error (ENOSYS) for a missing symbol.
std::unique_ptr<Runtime> make_cuda(const Library& library, const Runtimes& all);
std::unique_ptr<Runtime> make_hip(const Library& library, const Runtimes& all);
std::unique_ptr<Runtime> make_hsa(const Library& library, const Runtimes& all);
std::unique_ptr<Runtime> make_ze(const Library& library, const Runtimes& all);
std::unique_ptr<Runtime> make_neuron(const Library& library, const Runtimes& all);

}  // namespace ft

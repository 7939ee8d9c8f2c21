#pragma once

#include <algorithm>
#include <atomic>
#include <cstddef>
#include <cstring>
#include <memory>
#include <mutex>
#include <shared_mutex>
#include <type_traits>
#include <unordered_map>
#include <vector>

#include <rdma/fabric.h>

#include "topo/base/cancellation.hpp"
#include "topo/base/fork.hpp"

/// Taking over some calls of an object that stays the core's. It cannot be wrapped: cores turn a
/// fid back into their own struct by its address.
namespace ft::prov {

/// One object's own copy of a table of functions. The core's tables are static and shared.
template <typename Ops>
class Table {
public:
    /// The running libfabric's table may be longer or shorter than our headers say.
    explicit Table(const Ops* core)
        : core_(core), copy_(std::max(core->size, sizeof(Ops)) / sizeof(Ops) + 1) {
        std::memcpy(copy_.data(), core, core->size);
    }

    /// A function that the core lacks stays absent.
    template <typename Function>
    void replace(Function* Ops::*member, std::type_identity_t<Function>* ours) noexcept {
        if (copy_.front().*member != nullptr) copy_.front().*member = ours;
    }

    [[nodiscard]] const Ops& core() const noexcept { return *core_; }
    [[nodiscard]] Ops* copy() noexcept { return copy_.data(); }

private:
    const Ops* core_;
    std::vector<Ops> copy_;
};

/// Keeps a State with each patched object until that is closed. The state is found by the object's
/// address and not through its tables, since the other module may patch those again.
template <typename State>
class Patches {
public:
    /// Takes over the object's `close`.
    static State& add(fid& object, State state) {
        const auto patch = std::make_shared<Patch>(std::move(state), object.ops);
        patch->fid_ops.replace(&fi_ops::close, close);
        const ForkDelay delay;
        const std::unique_lock lock(mutex);
        if (patches == nullptr) patches = new Registry;
        patches->insert_or_assign(&object, patch);
        object.ops = patch->fid_ops.copy();
        return patch->state;
    }

    [[nodiscard]] static bool has(const fid& object) {
        const auto patch = find(object);
        return patch && !patch->closing;
    }

    /// Only for an object that has one.
    [[nodiscard]] static const State& of(const fid& object) { return find(object)->state; }

private:
    struct Patch {
        Patch(State given, const fi_ops* core) : state(std::move(given)), fid_ops(core) {}

        State state;
        Table<fi_ops> fid_ops;
        /// Once the core has freed the object, another thread may open one at the same address.
        std::atomic<bool> closing = false;
    };

    using Registry = std::unordered_map<const fid*, std::shared_ptr<Patch>>;

    /// Never destroyed, since programs close objects from their own destructors.
    static inline Registry* patches = nullptr;
    static inline std::shared_mutex mutex;

    static std::shared_ptr<Patch> find(const fid& object) {
        const ForkDelay delay;
        const std::shared_lock lock(mutex);
        if (patches == nullptr) return nullptr;
        const auto found = patches->find(&object);
        return found != patches->end() ? found->second : nullptr;
    }

    static int close(fid* object) {
        const NoCancellation no_cancellation;
        const auto patch = find(*object);
        patch->closing = true;
        if (const int status = patch->fid_ops.core().close(object)) {
            patch->closing = false;
            return status;
        }
        const ForkDelay delay;
        const std::unique_lock lock(mutex);
        const auto found = patches->find(object);
        if (found != patches->end() && found->second == patch) patches->erase(found);
        return 0;
    }
};

}  // namespace ft::prov

#include "hmem/runtimes.hpp"

#include "hmem/cuda_abi.hpp"
#include "hmem/hip_abi.hpp"
#include "hmem/hsa_abi.hpp"
#include "hmem/neuron_abi.hpp"
#include "hmem/ze_abi.hpp"
#include "topo/base/error.hpp"

namespace ft {
namespace {

struct RuntimeRow {
    std::span<const char* const> sonames;
    std::unique_ptr<Runtime> (*make)(const Library&, const Runtimes&);
};

// In the order of RuntimeKind.
constexpr std::array runtime_rows = std::to_array<RuntimeRow>({
    {cuda::sonames, make_cuda},
    {hip::sonames, make_hip},
    {hsa::sonames, make_hsa},
    {ze::sonames, make_ze},
    {neuron::sonames, make_neuron},
});

}  // namespace

Runtime* Runtimes::loaded(RuntimeKind kind) const {
    const auto index = static_cast<std::size_t>(kind);
    const Slot& slot = slots_[index];
    if (Runtime* const runtime = slot.runtime.peek()) return runtime;
    const std::uint64_t generation = Library::generation();
    if (slot.absent_in == generation) return nullptr;
    try {
        if (Library::loaded(runtime_rows[index].sonames)) return &load(kind);
    } catch (const Error&) {
        // load() gives the reason to whoever asks for this runtime.
    }
    slot.absent_in = generation;
    return nullptr;
}

Runtime& Runtimes::load(RuntimeKind kind) const {
    const auto index = static_cast<std::size_t>(kind);
    const RuntimeRow& row = runtime_rows[index];
    return *slots_[index].runtime.get([&] { return row.make(Library::load(row.sonames), *this); });
}

}  // namespace ft

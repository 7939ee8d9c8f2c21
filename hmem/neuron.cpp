#include <algorithm>

#include "hmem/host_memory.hpp"
#include "hmem/neuron_abi.hpp"
#include "hmem/runtimes.hpp"
#include "topo/base/error.hpp"

namespace ft {
namespace {

class Neuron : public Runtime {
public:
    Neuron(const Library& library, const Machine& machine)
        : Runtime(RuntimeKind::neuron), library_(library), machine_(machine) {}

    std::optional<Allocation> find(std::uintptr_t address) override {
        // What the runtime does with a host pointer is not documented.
        if (attached_efa_ == nullptr || is_host_readable(address).value_or(false))
            return std::nullopt;
        std::array<char, 32> text{};
        std::size_t length = text.size() - 1;
        if (attached_efa_(reinterpret_cast<void*>(address), text.data(), &length) !=
            neuron::success)
            return std::nullopt;
        return Allocation{.attached_nic = PciAddress::parse(text.data())};
    }

    Dmabuf export_dmabuf(std::uintptr_t address, std::size_t length, bool /*pcie*/) override {
        int descriptor = -1;
        std::uint64_t offset = 0;
        auto* const export_part = library_.find(neuron::export_part);
        // The older function takes only the start of an allocation.
        const neuron::Status status =
            export_part != nullptr
                ? export_part(address, length, &descriptor, &offset)
                : library_.need(neuron::export_whole)(address, length, &descriptor);
        if (status != neuron::success)
            throw Error(EIO, "{} gives status {}", neuron::export_whole.name, status);
        return {Descriptor(descriptor), offset};
    }

private:
    /// Its ordinals are cores. It counts them without nrt_init, which would claim them.
    std::vector<RuntimeDevice> list_devices() override {
        std::uint32_t cores = 0;
        if (const neuron::Status status = library_.need(neuron::visible_cores)(&cores);
            status != neuron::success)
            throw Error(ENOSYS, "{} gives status {}", neuron::visible_cores.name, status);
        RuntimeDevice core{.hmem_device = -1,
                           .doubt = "the Neuron runtime tells no core's address"};
        if (machine_.count_accelerators(Vendor::aws) == 1) {
            const auto only =
                std::ranges::find(machine_.accelerators, Vendor::aws, &Accelerator::vendor);
            core = device_at(machine_, only->pci, -1);
        }
        return {cores, core};
    }

    Library library_;
    const Machine& machine_;
    Function<neuron::attached_efa> attached_efa_ = library_.find(neuron::attached_efa);
};

}  // namespace

std::unique_ptr<Runtime> make_neuron(const Library& library, const Runtimes& all) {
    return std::make_unique<Neuron>(library, all.machine());
}

}  // namespace ft

#include "tools/helper/probe.hpp"

#include <array>

#include "tools/helper/reader.hpp"
#include "topo/base/error.hpp"

namespace ft::helper {
namespace {

/// Two endpoints on one domain. The only address that either learns is the other's, so nothing
/// leaves the host.
class Loopback {
public:
    Loopback(const Runtimes& runtimes, const OpenDomain& domain)
        : runtimes_(runtimes),
          domain_(domain),
          queue_(domain, false),
          reader_(domain, queue_),
          owner_(domain, queue_),
          owner_address_(reader_.introduce(owner_.name())) {
        owner_.introduce(reader_.name());
    }

    [[nodiscard]] bool stages_device_memory() const { return reader_.stages_device_memory(); }

    /// Reads one buffer into the other, and then, if asked, gives the rate. The caller's process
    /// has the time limit.
    double move(Buffers buffers, bool measures) {
        const FilledBuffer source(runtimes_, buffers.source, domain_, owner_, 0);
        const FilledBuffer sink(runtimes_, buffers.sink, domain_, reader_, 0);
        Reader reader(runtimes_, reader_, queue_, sink, std::chrono::hours(1));
        reader.read_whole(source.as_source(owner_address_));
        return measures ? reader.measure(source.as_source(owner_address_)).gbps : 0;
    }

private:
    const Runtimes& runtimes_;
    const OpenDomain& domain_;
    CompletionQueue queue_;
    RdmEndpoint reader_;
    RdmEndpoint owner_;
    fi_addr_t owner_address_;
};

/// Moves VMM, with each buffer lying across two pieces. Gives the reason if that fails, and nothing
/// if it works or the accelerator has no VMM.
std::string why_vmm_fails(const Runtimes& runtimes, AcceleratorId id, Loopback& loopback) {
    // Memory of this length has two pieces.
    constexpr std::size_t length = 2 * buffer_bytes;
    std::array<std::optional<DeviceMemory>, 2> memory;
    try {
        for (auto& one : memory) one.emplace(runtimes, id, MemoryKind::vmm, length);
        constexpr std::size_t start = (length - buffer_bytes) / 2;
        loopback.move({memory[0]->data() + start, memory[1]->data() + start}, false);
    } catch (const Error& error) {
        if (error.code() == EBADMSG) throw;
        if (memory[0] || error.code() != ENOSYS) return error.what();
    }
    return {};
}

}  // namespace

Transfer transfer(const Topology& topology, const Runtimes& runtimes, NicId rail,
                  std::optional<AcceleratorId> accelerator) {
    const BufferPair buffers(topology, runtimes, accelerator);
    const OpenDomain domain = OpenDomain::on_rail(topology, rail, buffers.on_device());
    Loopback loopback(runtimes, domain);
    Transfer done{loopback.move(buffers.buffers(), true), "host memory",
                  buffers.on_device() && loopback.stages_device_memory()};
    if (buffers.on_device()) {
        done.memory = "the memory of " + topology.machine.accelerators[*accelerator].pci.text();
        done.vmm_failure = why_vmm_fails(runtimes, accelerator.value(), loopback);
    } else if (accelerator) {
        done.memory += ", not the accelerator's: " + buffers.why_on_host();
    }
    return done;
}

}  // namespace ft::helper

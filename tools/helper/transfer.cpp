#include "tools/helper/transfer.hpp"

#include <algorithm>
#include <array>
#include <chrono>
#include <cstdint>
#include <cstdlib>
#include <random>
#include <vector>

#include "core/transfer/rail_domains.hpp"
#include "hmem/device_memory.hpp"
#include "hmem/registration.hpp"
#include "tools/helper/loopback.hpp"
#include "topo/base/error.hpp"

namespace ft::doctor {
namespace {

using Bytes = std::vector<std::uint8_t>;

/// Two of these, and a provider's own queues, fit the kernel's default of 8 MiB of locked memory.
constexpr std::size_t buffer_bytes = std::size_t{2} << 20U;
constexpr std::chrono::milliseconds time_to_measure{200};

struct Buffers {
    std::uint8_t* source;
    std::uint8_t* sink;
};

/// Room for both buffers, on the accelerator if that can be had.
class BufferPair {
public:
    BufferPair(const Topology& topology, const Runtimes& runtimes,
               std::optional<AcceleratorId> id) {
        try {
            if (id) allocate_on(topology, runtimes, *id);
        } catch (const Error& error) {
            description_ = fmt::format("host memory, not the accelerator's: {}", error.what());
        }
        if (!on_device()) host_.resize(2 * buffer_bytes);
        base_ = on_device() ? device_->data() : host_.data();
    }

    [[nodiscard]] bool on_device() const noexcept { return device_.has_value(); }
    [[nodiscard]] Buffers buffers() const noexcept { return {base_, base_ + buffer_bytes}; }
    [[nodiscard]] const std::string& description() const noexcept { return description_; }

private:
    void allocate_on(const Topology& topology, const Runtimes& runtimes, AcceleratorId id) {
        if (topology.plan.fabric->network == Network::ip) throw Error(ENOSYS, "IP rails take none");
        device_.emplace(runtimes, id, MemoryKind::device, 2 * buffer_bytes);
        try {
            const std::uint8_t byte = 0;
            copy_memory(runtimes, device_->data(), &byte, 1);
        } catch (const Error& error) {
            // Any other failure shows again when the buffers are filled, as the probe's own.
            if (error.code() == ENOSYS) {
                device_.reset();
                throw;
            }
        }
        description_ = "the memory of " + topology.machine.accelerators[id].pci.text();
    }

    std::optional<DeviceMemory> device_;
    Bytes host_;
    std::uint8_t* base_ = nullptr;
    std::string description_ = "host memory";
};

/// The buffers, registered on both ends of a loopback.
class RegisteredBuffers {
public:
    RegisteredBuffers(const Runtimes& runtimes, Buffers buffers, const OpenDomain& domain,
                      Loopback& loopback)
        : runtimes_(runtimes), buffers_(buffers), loopback_(loopback) {
        const auto register_for = [&](const void* buffer, fid_ep* endpoint) {
            Registrar registrar(classify(runtimes, buffer, buffer_bytes),
                                {.dmabuf = dmabuf_policy_setting()});
            return registrar.register_on({domain.get(), domain.info(), endpoint});
        };
        source_ = register_for(buffers.source, loopback_.owner());
        sink_ = register_for(buffers.sink, loopback_.reader());
    }

    /// Fills the source anew, and the sink with something that differs in every byte.
    void load() {
        std::ranges::generate(sent_, [&] { return static_cast<std::uint8_t>(random_() >> 8U); });
        Bytes opposite(buffer_bytes);
        std::ranges::transform(sent_, opposite.begin(),
                               [](std::uint8_t byte) { return static_cast<std::uint8_t>(~byte); });
        copy_memory(runtimes_, buffers_.source, sent_.data(), buffer_bytes);
        copy_memory(runtimes_, buffers_.sink, opposite.data(), buffer_bytes);
    }

    void move(std::size_t times) {
        loopback_.read({buffers_.sink, fi_mr_desc(sink_.mr.get()), source_.remote_address,
                        fi_mr_key(source_.mr.get()), buffer_bytes},
                       times);
    }

    void verify() const {
        Bytes arrived(buffer_bytes);
        copy_memory(runtimes_, arrived.data(), buffers_.sink, buffer_bytes);
        if (arrived != sent_) {
            throw Error(EBADMSG, "what arrived differs from what was sent, first at byte {}",
                        std::ranges::mismatch(arrived, sent_).in1 - arrived.begin());
        }
    }

    void move_and_verify() {
        load();
        move(1);
        verify();
    }

private:
    const Runtimes& runtimes_;
    Buffers buffers_;
    Loopback& loopback_;
    Region source_;
    Region sink_;
    Bytes sent_ = Bytes(buffer_bytes);
    std::minstd_rand random_{std::random_device()()};
};

double measure_gbps(RegisteredBuffers registered) {
    // The first transfer also makes the connection, so it is not timed.
    registered.move_and_verify();
    registered.load();
    const auto start = std::chrono::steady_clock::now();
    std::chrono::duration<double> elapsed{};
    std::size_t moves = 0;
    while (elapsed < time_to_measure) {
        const std::size_t batch = std::clamp<std::size_t>(moves, 1, 64);
        registered.move(batch);
        moves += batch;
        elapsed = std::chrono::steady_clock::now() - start;
    }
    registered.verify();
    return static_cast<double>(moves * buffer_bytes) * 8 / 1e9 / elapsed.count();
}

/// Moves VMM, with each buffer lying across two pieces. Gives the reason if that fails, and nothing
/// if it works or the accelerator has no VMM.
std::string why_vmm_fails(const Runtimes& runtimes, AcceleratorId id, const OpenDomain& domain,
                          Loopback& loopback) {
    // Memory of this length has two pieces.
    constexpr std::size_t length = 2 * buffer_bytes;
    std::array<std::optional<DeviceMemory>, 2> memory;
    try {
        for (auto& one : memory) one.emplace(runtimes, id, MemoryKind::vmm, length);
        constexpr std::size_t start = (length - buffer_bytes) / 2;
        RegisteredBuffers(runtimes, {memory[0]->data() + start, memory[1]->data() + start}, domain,
                          loopback)
            .move_and_verify();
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
    if (const auto [variable, value] = endpoint_selector(topology, rail); variable != nullptr)
        setenv(variable, value, 1);
    const OpenDomain domain = OpenDomain::on_rail(topology, rail, buffers.on_device());
    Loopback loopback(domain);
    Transfer done{measure_gbps({runtimes, buffers.buffers(), domain, loopback}),
                  buffers.description(), buffers.on_device() && loopback.stages_device_memory()};
    if (buffers.on_device())
        done.vmm_failure = why_vmm_fails(runtimes, accelerator.value(), domain, loopback);
    return done;
}

}  // namespace ft::doctor

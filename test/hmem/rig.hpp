#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include <gmock/gmock.h>
#include <fabtopo/fabtopo.hpp>

#include "test/fakes/world/world.hpp"
#include "test/support/process.hpp"
#include "test/support/runtimes.hpp"
#include "test/support/scratch.hpp"
#include "test/support/test_machine.hpp"

/// A test whose body runs in a process of its own, since libraries cannot be unloaded.
#define TEST_IN_CHILD(suite, name)                            \
    void body_of_##suite##_##name();                          \
    TEST(suite, name) { in_child(body_of_##suite##_##name); } \
    void body_of_##suite##_##name()

namespace ft::test {

using fabtopo_cxx::Buffer;
using fabtopo_cxx::Registration;
using testing::ElementsAre;
using testing::HasSubstr;

inline constexpr PciIdentity nvidia_gpu{0x10de, 0x2330, 0x0302};
inline constexpr PciIdentity amd_gpu{0x1002, 0x74a1, 0x1200};
inline constexpr PciIdentity intel_gpu{0x8086, 0x0bd6, 0x0380};
inline constexpr PciIdentity trainium{0x1d0f, 0x7364, 0x0880};
inline constexpr PciIdentity gaudi{0x1da3, 0x1020, 0x1200};
inline constexpr std::size_t mebibyte = std::size_t{1} << 20U;

struct Card {
    std::string pci;
    PciIdentity identity = nvidia_gpu;
    unsigned partitions = 1;
    unsigned nics = 1;
};

/// Each card has a switch of its own on NUMA node 0, with EFAs that are called e0, e1 and so on.
Machine machine_with(const std::vector<Card>& cards);

/// An open topology of a recorded machine, in a process whose fakes show `world`.
class Rig {
public:
    Rig(const Machine& machine, const std::string& world);

    /// Loads and starts runtimes as a program would: "cuda", "hip5", "hip6", "hip7", "hsa", "ze",
    /// "neuron".
    static void start(const Names& runtimes);

    [[nodiscard]] const fabtopo_cxx::Topology& topology() const { return *topology_; }
    /// "0000:13:00.0/0" for each ordinal, with "?" for what is unknown.
    [[nodiscard]] Names devices(fabtopo_runtime runtime) const;
    [[nodiscard]] Buffer lookup(const void* address, std::size_t length = 1) const {
        return {*topology_, address, length};
    }
    /// "device iface=1 device=0 0000:13:00.0/0 e0 e1", or the error.
    [[nodiscard]] std::string describe(const void* address, std::size_t length = 1) const;

private:
    Scratch scratch_;
    ScopedEnv environment_;
    std::optional<fabtopo_cxx::Topology> topology_;
};

std::string describe(const fabtopo_buffer& buffer);

/// glibc counts the freed blocks that it keeps for a thread as used, so those lists are filled
/// first. Under a sanitizer this is 0, and the sanitizer looks for leaks itself.
std::size_t heap_in_use();

/// Domains that a test has opened through the real libfabric.
class Domains {
public:
    /// Every RDM domain of the provider, or the one with that name.
    Domains(const char* provider, std::uint64_t caps, const char* name = nullptr);
    Domains(const Domains&) = delete;
    Domains& operator=(const Domains&) = delete;
    ~Domains();

    /// As if the program had asked for a libfabric that has dma-buf, which the installed may not
    /// be.
    void claim_dmabuf_api();
    /// As if the provider were that of this libfabric: 206 for 2.6. The fake starts as 2.1's.
    void claim_version(unsigned version);
    /// Gives each domain an endpoint.
    void open_endpoints();

    std::vector<fabtopo_cxx::Domain> all;
    std::vector<fi_info*> infos;

private:
    std::unique_ptr<fi_info, decltype(&fi_freeinfo)> list_{nullptr, fi_freeinfo};
    std::vector<fid_fabric*> fabrics_;
    std::vector<fid_ep*> endpoints_;
};

/// Expects that it is.
std::string why_unavailable(const fabtopo* topology, fabtopo_runtime runtime);

}  // namespace ft::test

#pragma once

#include "hmem/hsa_abi.hpp"
#include "hmem/rocm_match.hpp"
#include "hmem/runtimes.hpp"

namespace ft {

/// HIP runs on top of this, and its file asks for more than Runtime offers.
class Hsa : public Runtime {
public:
    Hsa(const Library& library, const Runtimes& all)
        : Runtime(RuntimeKind::hsa), library_(library), all_(all) {}

    /// The GPU agents, in the order of devices(). The first call starts the runtime.
    const std::vector<AgentFacts>& agents();

    /// Nothing if the process has not started the runtime.
    [[nodiscard]] std::optional<hsa::PointerInfo> pointer_info(
        std::uintptr_t address) const noexcept;

    /// Whether it is from a CPU's pool.
    bool is_host_allocation(const hsa::PointerInfo& info);

    std::optional<Allocation> find(std::uintptr_t address) override;
    std::optional<bool> can_export(int ordinal) override;
    Dmabuf export_dmabuf(std::uintptr_t address, std::size_t length, bool pcie) override;
    // What HIP allocates is found here, and so comes back here.
    void free(void* address, const Owner& owner) override {
        all_.load(RuntimeKind::hip).free(address, owner);
    }
    void copy(void* to, const void* from, std::size_t length, const Owner& owner) override {
        all_.load(RuntimeKind::hip).copy(to, from, length, owner);
    }

private:
    std::vector<RuntimeDevice> list_devices() override;
    [[nodiscard]] std::vector<AgentFacts> list_agents() const;

    Library library_;
    const Runtimes& all_;
    Function<hsa::pointer_info> pointer_info_ = library_.need(hsa::pointer_info);
    Lazy<std::vector<AgentFacts>> agents_;
};

}  // namespace ft

#pragma once

#include <functional>
#include <memory>
#include <string>

#include <fabtopo/nixl.h>

#include "test/hmem/rig.hpp"

namespace ft::test {

/// A process with fake CUDA and fake EFAs. It is made once, within in_child().
class Stage {
public:
    Stage();

    /// The options that open the live machine, through a cache that has its answer.
    [[nodiscard]] fabtopo_cxx::Options live() const;

    /// The fake provider calls it as it registers memory and as it closes a region. At first it is
    /// a cancellation point, as the real providers' system calls are.
    static inline std::function<void()> in_provider;

    const Scratch scratch;
    const Machine machine = machine_with({{"11:00.0", nvidia_gpu, 1, 2}, {"22:00.0"}});
    const Rig rig{machine, fake_gpus(machine) + fake_nics(machine, Provider::efa)};
    const Domains domains{"efa", FI_RMA | FI_HMEM};
    char* device_memory = nullptr;
    std::string record;  ///< Of a cluster's only rank.
    std::string record_file;
    std::string offer;
};

/// The objects that the public functions take. They are new, so that the first call makes whatever
/// they keep only on demand.
struct Scene {
    explicit Scene(const Stage& on);

    template <typename Object, void (*close)(Object*)>
    using Owned = std::unique_ptr<Object, std::integral_constant<decltype(close), close>>;

    const Stage& stage;
    const fabtopo_cxx::Topology owner;
    const fabtopo* topology = owner.get();
    const fabtopo_accelerator* gpu = &owner.accelerators()[0];
    const fabtopo_nic* nic = &owner.nics()[0];
    const fabtopo_rails* rails = owner.rails(*gpu).get();
    const fabtopo_domain* domains = stage.domains.all.data();
    const std::size_t domain_count = stage.domains.all.size();
    const Buffer buffer{owner, stage.device_memory, 64};
    Owned<fabtopo_cluster, fabtopo_cluster_close> cluster;
    Owned<const fabtopo_nixl, fabtopo_nixl_close> nixl;
};

}  // namespace ft::test

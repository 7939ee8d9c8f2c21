#pragma once

#include <string>
#include <vector>

#include "test/support/scratch.hpp"
#include "test/support/sys_tree.hpp"

namespace ft::test {

/// Where `test/stacks/efa/prepare` installs Debian's libfabric, with CUDA, ROCr and fabtests.
inline constexpr const char* gpu_libfabric_prefix = BUILD_DIR "/stacks/efa/libfabric/install";

enum class Libfabric {
    with_gpus,  ///< That one.
    newest      ///< conda-forge's, which takes host memory only.
};

struct EfaServerShape {
    unsigned gpus = 2;  ///< Up to 14, each on a switch of its own, in two NUMA nodes.
    unsigned efas = 4;  ///< The same number on each switch, up to 5.
    unsigned pci_functions =
        0;  ///< Idle functions fill the tree up to this count, bridges included.
    PciIdentity gpu = h100;
    bool infiniband = false;  ///< The NICs are InfiniBand cards, named mlx5_0 and so on.
};

/// A made-up server. While it exists, the programs that this process starts see it through the real
/// hwloc and libfabric's real efa provider, over the stand-ins in test/stacks/efa.
///
/// `world` has further records for FAKE_WORLD. Besides those of test/support/runtimes.hpp:
///
///   efa [reads_only] [direct_rma] [no_peer_memory]    no RDMA write; RMA in the fabric efa-direct;
///                                                     GPU memory only as a dma-buf
///       [no_dmabuf]                                   the NICs' driver takes no dma-buf
///       [most_regions=N]                              the NICs hold no more than N regions in all
///       [real_symbols]                                libfabric scans this kernel's own symbols
///   efa_fault name=DEVICE [refuses=ERRNO]             it registers no GPU memory
///             [corrupts] [drops] [stalls]             RDMA changes a byte; leaves its data out;
///                                                     never completes
class EfaServer {
public:
    explicit EfaServer(Libfabric libfabric, const EfaServerShape& shape = {},
                       const std::string& world = "");

    /// Whether that libfabric and the stand-ins have been built.
    static bool is_available(Libfabric libfabric);

    /// The GPUs' PCI addresses and the EFAs' names, in PCI order.
    std::vector<std::string> gpus;
    std::vector<std::string> efas;
    SysTree tree;
    ScopedEnv env;

private:
    /// Returns how many PCI functions it added.
    unsigned add_switch(unsigned bus, const EfaServerShape& shape);
};

}  // namespace ft::test

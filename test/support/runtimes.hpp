#pragma once

#include <functional>
#include <string>

#include "test/support/scratch.hpp"
#include "topo/model/machine.hpp"

/// The fake vendor libraries and the fake provider. They are found as the real ones are, and read
/// their hardware from FAKE_WORLD, whose records end with ';':
///
///   cuda pci=ADDRESS [name=NVIDIA_B200_MLOPart_1] [uuid=HEX]    a CUDA device
///   hsa pci=ALIAS [uuid=HEX] [id=GPU_ID] [high=PARTITION]       a GPU agent, in KFD's order
///   hip [version=60342134] [order=1,0] [xnack] [imported]       HIP shows the agents
///   ze pci=ADDRESS [driver=0] [tile] [spread]                   it allocates on one tile, or two
///   neuron efa=ADDRESS                                          a Trainium device
///   nvml pci=ADDRESS [sm=90] [links=switch*18,ADDRESS*4,cpu*1,unseen*1,down*1] [megabytes=N]
///        [fabric=HEX] [clique=N] [state=3] [status=0] [health=MASK] [no_p2p]
///   mig pci=ADDRESS index=N uuid=UUID
///   quirks [cuda_stub] [no_dmabuf] [no_vmm] [coherent]          coherent is a GPU as on Grace
///   provider [name=efa] [no_hmem] [built_without] [needs_dmabuf] [refuses_dmabuf] [mr_endpoint]
///            [wide_attr] [busy_once] [stages]
///   nic domain=NAME pci=ADDRESS [gbps=N] [fails=ERRNO]          a NIC of that provider
///
/// CUDA, ROCr and HIP obey their visibility variables, with plain numbers. A program gets device
/// memory from the runtime as usual, or with fake::allocate() if it links test/fakes/world.
namespace ft::test {

/// The folder of the fake vendor libraries, with HIP 6; and of the provider.
inline constexpr const char* fake_vendor_folder = BUILD_DIR "/test/fakes/vendor/.libs";
inline constexpr const char* fake_provider_folder = BUILD_DIR "/test/fakes/provider/.libs";

/// The records of a machine's CUDA, HSA and Level Zero devices, one for each partition.
std::string fake_gpus(const Machine& machine);
/// The records of its NICs on `provider`, and the provider's own with `options`.
std::string fake_nics(const Machine& machine, Provider provider, const std::string& options = "");

/// Makes the programs that the test starts find the fakes: sets FAKE_WORLD, and puts them in front
/// in LD_LIBRARY_PATH and FI_PROVIDER_PATH.
void use_fakes(ScopedEnv& scope, const std::string& world);

/// Loads a fake into this process, as a program that links it would: "vendor/libcuda.so.1".
/// Libraries and libfabric's providers cannot be unloaded, so call it only within in_child().
void* load_fake(const std::string& name);

/// Runs `body` in a process of its own. Its failures and its skip become the test's.
void in_child(const std::function<void()>& body);

}  // namespace ft::test

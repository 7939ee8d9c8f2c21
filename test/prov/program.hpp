#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <string>
#include <vector>

#include <rdma/fabric.h>
#include <rdma/fi_domain.h>

/// The parts of a libfabric program that knows nothing of fabtopo.
namespace ft::test {

inline constexpr const char* module_folder = BUILD_DIR "/prov/.libs";

/// Runs `body` as in_child() does, and returns its standard error. libfabric reads its variables
/// once, and the provider its topology, so the test's own process must never start either.
std::string log_of_child(const std::function<void()>& body);

using InfoList = std::unique_ptr<fi_info, void (*)(fi_info*)>;

struct Hints {
    const char* provider = nullptr;
    fi_ep_type type = FI_EP_RDM;
    const char* domain = nullptr;
    std::uint64_t caps = FI_MSG | FI_RMA;
    int mr_mode = FI_MR_LOCAL | FI_MR_VIRT_ADDR | FI_MR_ALLOCATED | FI_MR_PROV_KEY;
    fi_threading threading = FI_THREAD_SAFE;
    std::uint32_t api = FI_VERSION(FI_MAJOR_VERSION, FI_MINOR_VERSION);
};

/// Null if there is none.
InfoList get_infos(const Hints& hints);

/// Of each entry.
std::vector<std::string> stacks_of(const InfoList& list);
std::vector<std::string> domains_of(const InfoList& list);

/// Throws if a call to libfabric failed.
void require(long status, const char* call);

/// Closes an object, and fails the test if that fails.
struct CloseFid {
    void operator()(fid* object) const;
    template <typename Object>
    void operator()(Object* object) const {
        (*this)(&object->fid);
    }
};
template <typename Object>
using Open = std::unique_ptr<Object, CloseFid>;

/// The first entry for some hints, with its fabric and domain.
struct OpenDomain {
    explicit OpenDomain(const Hints& hints);

    InfoList info;
    Open<fid_fabric> fabric;
    Open<fid_domain> domain;
};

}  // namespace ft::test

#pragma once

#include <memory>

#include <rdma/fabric.h>
#include <rdma/fi_domain.h>

#include "core/transfer/rail_info.hpp"

namespace ft::helper {

struct CloseFid {
    void operator()(auto* object) const { fi_close(&object->fid); }
};
template <typename Object>
using Fid = std::unique_ptr<Object, CloseFid>;

/// Throws an Error that names the call if `status` is negative.
void require_fi(const char* call, long status);

/// Runs a libfabric call that opens an object into its argument.
template <typename Object, typename Open>
Fid<Object> open_fid(const char* call, Open open) {
    Object* object = nullptr;
    require_fi(call, open(&object));
    return Fid<Object>(object);
}

/// A domain for reliable-datagram endpoints that can read each other's memory.
class OpenDomain {
public:
    /// Both throw an Error. `hmem` asks for FI_HMEM. Enable the endpoints of one rail before
    /// opening the next, since opx picks its card by a variable.
    static OpenDomain on_rail(const Topology& topology, NicId id, bool hmem);
    static OpenDomain of_provider(const char* provider);

    [[nodiscard]] fi_info* info() const noexcept { return info_.get(); }
    [[nodiscard]] fid_domain* get() const noexcept { return domain_.get(); }

private:
    static OwnedInfo hints_for(bool hmem);
    explicit OpenDomain(OwnedInfo info);

    OwnedInfo info_;
    Fid<fid_fabric> fabric_;
    Fid<fid_domain> domain_;
};

}  // namespace ft::helper

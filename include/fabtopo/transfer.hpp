// RAII over <fabtopo/transfer.h>, whose comments are the reference. C++17.
#ifndef FABTOPO_TRANSFER_HPP
#define FABTOPO_TRANSFER_HPP

#include <cstdint>
#include <memory>
#include <optional>
#include <vector>

#include <fabtopo/transfer.h>
#include <fabtopo/memory.hpp>

namespace fabtopo_cxx {

struct FreeInfo {
    void operator()(fi_info* info) const noexcept { fi_freeinfo(info); }
};
using Info = std::unique_ptr<fi_info, FreeInfo>;

// A program that calls it must link libfabric.
inline Info getinfo(const Topology& topology, const Nic& nic, const fi_info* hints,
                    std::uint32_t version = FABTOPO_DEFAULT_FI_VERSION) {
    return Info(detail::call<fi_info*>(fabtopo_getinfo, topology.get(), &nic, version, hints));
}

// Nothing if the domain does not take that memory; fabtopo_last_error() then says why. It throws
// where that cannot be told.
inline std::optional<fabtopo_way> can_register(const Topology& topology,
                                               const Accelerator& accelerator, const Domain& domain,
                                               std::optional<fabtopo_memory> kind = std::nullopt) {
    fabtopo_way way{};
    const int status =
        kind ? fabtopo_can_register_kind(topology.get(), &accelerator, *kind, &domain, &way)
             : fabtopo_can_register(topology.get(), &accelerator, &domain, &way);
    if (status == -FI_EOPNOTSUPP) return std::nullopt;
    detail::check(status);
    return way;
}

class Watch {
public:
    explicit Watch(const Topology& topology) : up_(topology.nics().size()) {
        fabtopo_watch* opened = nullptr;
        detail::check(fabtopo_watch_open(topology.get(), &opened, &descriptor_));
        handle_.reset(opened);
    }

    [[nodiscard]] int descriptor() const noexcept { return descriptor_; }

    // Whether each NIC is up, by its id. The next call overwrites the result.
    const std::vector<unsigned char>& read() {
        detail::check(fabtopo_watch_read(handle_.get(), up_.data(), up_.size()));
        return up_;
    }

private:
    struct Close {
        void operator()(fabtopo_watch* handle) const noexcept { fabtopo_watch_close(handle); }
    };

    std::unique_ptr<fabtopo_watch, Close> handle_;
    int descriptor_ = -1;
    std::vector<unsigned char> up_;
};

}  // namespace fabtopo_cxx

#endif

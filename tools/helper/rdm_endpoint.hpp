// A reliable-datagram endpoint that reads from peers, and its queue of completions.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include <rdma/fi_endpoint.h>

#include "tools/helper/open_domain.hpp"

namespace ft::helper {

struct Completion {
    void* context;
    std::string failure;  ///< Empty if the bytes have landed.
};

/// Reading it drives the progress of all its endpoints.
class CompletionQueue {
public:
    /// `can_sleep` asks for a queue whose wait() wakes when a socket has work.
    CompletionQueue(const OpenDomain& domain, bool can_sleep);

    [[nodiscard]] fid_cq* get() const noexcept { return queue_.get(); }

    /// Gives way to other threads for at most that long. Throws an Error if the queue is broken.
    [[nodiscard]] std::optional<Completion> wait(int milliseconds) const;

private:
    Fid<fid_cq> queue_;
    bool can_sleep_;
};

/// Regions that are bound to it must close first.
class RdmEndpoint {
public:
    RdmEndpoint(const OpenDomain& domain, const CompletionQueue& queue);

    [[nodiscard]] fid_ep* get() const noexcept { return endpoint_.get(); }

    /// Whether the provider says that the NIC cannot reach device memory. It then copies such
    /// memory through the host's, without any error.
    [[nodiscard]] bool stages_device_memory() const noexcept { return stages_device_memory_; }

    [[nodiscard]] std::vector<std::uint8_t> name() const;
    /// Makes a peer known by its name. Nothing is sent yet.
    fi_addr_t introduce(std::span<const std::uint8_t> name);

private:
    Fid<fid_av> addresses_;  // up to libfabric 2.1, efa takes only one endpoint for each
    Fid<fid_ep> endpoint_;
    bool stages_device_memory_ = false;
};

}  // namespace ft::helper

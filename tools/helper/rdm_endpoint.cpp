#include "tools/helper/rdm_endpoint.hpp"

#include <array>
#include <thread>

#include <rdma/fi_cm.h>
#include <rdma/fi_errno.h>

#include "hmem/endpoint_options.hpp"
#include "topo/base/error.hpp"

namespace ft::helper {
namespace {

constexpr std::size_t max_name_bytes = 256;

}  // namespace

CompletionQueue::CompletionQueue(const OpenDomain& domain, bool can_sleep) : can_sleep_(can_sleep) {
    fi_cq_attr queue{};
    queue.format = FI_CQ_FORMAT_CONTEXT;
    queue.wait_obj = can_sleep ? FI_WAIT_UNSPEC : FI_WAIT_NONE;
    queue_ = open_fid<fid_cq>(
        "fi_cq_open", [&](auto out) { return fi_cq_open(domain.get(), &queue, out, nullptr); });
}

std::optional<Completion> CompletionQueue::wait(int milliseconds) const {
    fi_cq_entry entry{};
    const ssize_t count = can_sleep_ ? fi_cq_sread(get(), &entry, 1, nullptr, milliseconds)
                                     : fi_cq_read(get(), &entry, 1);
    if (count > 0) return Completion{entry.op_context, {}};
    if (count == -FI_EAVAIL) {
        // The API version that we asked for may have a longer struct than our headers.
        std::array<fi_cq_err_entry, 2> room{};
        fi_cq_err_entry& failure = room[0];
        require_fi("fi_cq_readerr", fi_cq_readerr(get(), &failure, 0));
        const char* const detail =
            fi_cq_strerror(get(), failure.prov_errno, failure.err_data, nullptr, 0);
        return Completion{failure.op_context,
                          fmt::format("the transfer failed: {} ({})", fi_strerror(failure.err),
                                      detail != nullptr ? detail : "no detail")};
    }
    if (count != -FI_EAGAIN && count != -FI_ETIMEDOUT && count != -FI_EINTR)
        require_fi("fi_cq_read", count);
    // A provider that moves the bytes itself must be called again soon.
    if (!can_sleep_ && milliseconds > 1) std::this_thread::sleep_for(std::chrono::microseconds(20));
    if (!can_sleep_) std::this_thread::yield();
    return std::nullopt;
}

RdmEndpoint::RdmEndpoint(const OpenDomain& domain, const CompletionQueue& queue) {
    fi_av_attr table{};
    table.type = domain.info()->domain_attr->av_type;
    addresses_ = open_fid<fid_av>(
        "fi_av_open", [&](auto out) { return fi_av_open(domain.get(), &table, out, nullptr); });
    endpoint_ = open_fid<fid_ep>("fi_endpoint", [&](auto out) {
        return fi_endpoint(domain.get(), domain.info(), out, nullptr);
    });
    if ((domain.info()->caps & FI_HMEM) != 0) stages_device_memory_ = !require_direct_access(get());
    require_fi("fi_ep_bind", fi_ep_bind(get(), &addresses_->fid, 0));
    require_fi("fi_ep_bind", fi_ep_bind(get(), &queue.get()->fid, FI_TRANSMIT | FI_RECV));
    require_fi("fi_enable", fi_enable(get()));
}

std::vector<std::uint8_t> RdmEndpoint::name() const {
    std::vector<std::uint8_t> name(max_name_bytes);
    std::size_t length = name.size();
    require_fi("fi_getname", fi_getname(&get()->fid, name.data(), &length));
    name.resize(length);
    return name;
}

/// The provider reads as many bytes as its own names have, however few the peer has given.
fi_addr_t RdmEndpoint::introduce(std::span<const std::uint8_t> name) {
    std::vector<std::uint8_t> padded(name.begin(), name.end());
    padded.resize(max_name_bytes);
    fi_addr_t address = FI_ADDR_UNSPEC;
    const int inserted = fi_av_insert(addresses_.get(), padded.data(), 1, &address, 0, nullptr);
    require_fi("fi_av_insert", inserted == 0 ? -FI_EADDRNOTAVAIL : inserted);
    return address;
}

}  // namespace ft::helper

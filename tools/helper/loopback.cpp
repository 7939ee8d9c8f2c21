#include "tools/helper/loopback.hpp"

#include <vector>

#include <rdma/fi_cm.h>
#include <rdma/fi_errno.h>
#include <rdma/fi_rma.h>

#include "hmem/endpoint_options.hpp"
#include "topo/base/error.hpp"

namespace ft::doctor {
namespace {

fi_addr_t introduce(fid_av* addresses, fid_ep* endpoint) {
    std::array<char, 256> name{};
    std::size_t length = name.size();
    require_fi("fi_getname", fi_getname(&endpoint->fid, name.data(), &length));
    fi_addr_t address = FI_ADDR_UNSPEC;
    const int inserted = fi_av_insert(addresses, name.data(), 1, &address, 0, nullptr);
    require_fi("fi_av_insert", inserted == 0 ? -FI_EADDRNOTAVAIL : inserted);
    return address;
}

}  // namespace

Loopback::Loopback(const OpenDomain& domain) {
    fi_cq_attr queue{};
    queue.format = FI_CQ_FORMAT_CONTEXT;
    completions_ = open_fid<fid_cq>(
        "fi_cq_open", [&](auto out) { return fi_cq_open(domain.get(), &queue, out, nullptr); });
    reader_ = open_side(domain);
    owner_ = open_side(domain);
    introduce(owner_.addresses.get(), reader());
    owner_address_ = introduce(reader_.addresses.get(), owner());
}

/// With one queue for both, reading it drives both sides' progress.
Loopback::Side Loopback::open_side(const OpenDomain& domain) {
    fi_av_attr table{};
    table.type = domain.info()->domain_attr->av_type;
    table.count = 1;
    Side side;
    side.addresses = open_fid<fid_av>(
        "fi_av_open", [&](auto out) { return fi_av_open(domain.get(), &table, out, nullptr); });
    side.endpoint = open_fid<fid_ep>("fi_endpoint", [&](auto out) {
        return fi_endpoint(domain.get(), domain.info(), out, nullptr);
    });
    fid_ep* const endpoint = side.endpoint.get();
    if ((domain.info()->caps & FI_HMEM) != 0)
        stages_device_memory_ = !require_direct_access(endpoint);
    require_fi("fi_ep_bind", fi_ep_bind(endpoint, &side.addresses->fid, 0));
    require_fi("fi_ep_bind", fi_ep_bind(endpoint, &completions_->fid, FI_TRANSMIT | FI_RECV));
    require_fi("fi_enable", fi_enable(endpoint));
    return side;
}

void* Loopback::take_completion() {
    fi_cq_entry entry{};
    const ssize_t count = fi_cq_read(completions_.get(), &entry, 1);
    if (count == -FI_EAVAIL) {
        // The API version that we asked for may have a longer struct than our headers.
        std::array<fi_cq_err_entry, 2> room{};
        fi_cq_err_entry& failure = room[0];
        require_fi("fi_cq_readerr", fi_cq_readerr(completions_.get(), &failure, 0));
        const char* const detail =
            fi_cq_strerror(completions_.get(), failure.prov_errno, failure.err_data, nullptr, 0);
        throw Error(failure.err, "the transfer failed: {} ({})", fi_strerror(failure.err),
                    detail != nullptr ? detail : "no detail");
    }
    if (count != -FI_EAGAIN) require_fi("fi_cq_read", count);
    return count > 0 ? entry.op_context : nullptr;
}

void Loopback::read(const RemoteRead& read, std::size_t count) {
    std::vector<void*> idle;
    for (fi_context2& context : contexts_) idle.push_back(&context);
    while (count > 0 || idle.size() < contexts_.size()) {
        if (count > 0 && !idle.empty()) {
            const ssize_t status = fi_read(reader(), read.to, read.length, read.descriptor,
                                           owner_address_, read.from, read.key, idle.back());
            if (status != -FI_EAGAIN) {
                require_fi("fi_read", status);
                idle.pop_back();
                --count;
            }
        }
        if (void* const context = take_completion()) idle.push_back(context);
    }
}

}  // namespace ft::doctor

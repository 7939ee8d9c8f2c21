// Queue pairs: sends, RDMA reads and RDMA writes. A work request has been carried out by the time
// that ibv_wr_complete() returns.
#include <algorithm>
#include <cerrno>
#include <deque>
#include <mutex>
#include <thread>
#include <utility>
#include <vector>

#include "test/stacks/efa/nic/nic.hpp"
#include "test/stacks/efa/nic/wire.hpp"

namespace fake::efa {
namespace {

struct WorkRequest {
    std::uint64_t id = 0;
    std::vector<ibv_sge> pieces{};
    WireAddress destination{};
    Packet packet{};
};

class QueuePair : public ibv_qp_ex {
public:
    QueuePair(ibv_context* context, const ibv_qp_init_attr_ex& attributes)
        : ibv_qp_ex{}, responder_(index_of(context), [this](Packet packet) {
              return answer(std::move(packet));
          }) {
        qp_base.context = context;
        qp_base.qp_context = attributes.qp_context;
        qp_base.pd = attributes.pd;
        qp_base.send_cq = attributes.send_cq;
        qp_base.recv_cq = attributes.recv_cq;
        qp_base.qp_type = attributes.qp_type;
        qp_base.qp_num = responder_.address().queue_pair;
    }

    /// Starts a work request. The calls that follow add to it through last().
    void begin(Packet::Header header) {
        header.source = responder_.address();
        batch_.push_back({.id = wr_id, .packet = {header}});
    }
    WorkRequest& last() { return batch_.back(); }

    void carry_out_batch() {
        for (WorkRequest& request : std::exchange(batch_, {})) {
            if (request.packet.header.operation != IBV_WC_SEND && is_cut(qp_base.context)) {
                fail_when_mended(request);
                continue;
            }
            const ibv_wc_status status = carry_out(request);
            if (!faults_of(qp_base.context).has("stalls"))
                complete(qp_base.send_cq, entry_for(request.id, request.packet.header, status));
        }
    }

    void post_receive(const ibv_recv_wr& request) {
        const std::lock_guard lock(mutex_);
        receives_.push_back({request.wr_id, {request.sg_list, request.sg_list + request.num_sge}});
        match_receives();
    }

private:
    // ---- Memory. All that the NIC reads or writes passes through these two. ----

    /// Appends the pieces' bytes. False if a key does not allow it.
    bool load(const std::vector<ibv_sge>& pieces, unsigned access, std::string& bytes) const {
        for (const ibv_sge& piece : pieces) {
            const auto memory =
                registered_memory(qp_base.pd, piece.lkey, piece.addr, piece.length, access);
            if (!memory) return false;
            if (memory->on_gpu) log_event(qp_base.context, "reads GPU memory");
            bytes.append(memory->bytes.begin(), memory->bytes.end());
        }
        return true;
    }

    /// False if a key does not allow it, or if the bytes do not fit.
    [[nodiscard]] bool store(const std::vector<ibv_sge>& pieces, unsigned access,
                             std::string_view bytes) const {
        for (const ibv_sge& piece : pieces) {
            const auto memory =
                registered_memory(qp_base.pd, piece.lkey, piece.addr,
                                  std::min<std::size_t>(piece.length, bytes.size()), access);
            if (!memory) return false;
            if (memory->on_gpu) log_event(qp_base.context, "writes GPU memory");
            bytes.remove_prefix(bytes.copy(memory->bytes.data(), memory->bytes.size()));
        }
        return bytes.empty();
    }

    /// The same for the data of a read or a write, which a faulty NIC spoils without a word.
    [[nodiscard]] bool store_rdma(const std::vector<ibv_sge>& pieces, unsigned access,
                                  std::string bytes) const {
        const Record& faults = faults_of(qp_base.context);
        if (faults.has("drops")) bytes.clear();
        if (faults.has("corrupts") && !bytes.empty()) ++bytes[bytes.size() / 2];
        return store(pieces, access, bytes);
    }

    // ---- The side that asks ----

    ibv_wc_status carry_out(WorkRequest& request) const {
        Packet::Header& header = request.packet.header;
        const bool reads = header.operation == IBV_WC_RDMA_READ;
        if (!reads && !load(request.pieces, 0, request.packet.payload)) return IBV_WC_LOC_PROT_ERR;
        header.length = reads ? request.pieces.at(0).length : request.packet.payload.size();

        // A request that gets no reply still completes, and efa waits for that when it closes.
        std::optional<Packet> reply =
            is_port_down(qp_base.context) ? std::nullopt : ask(request.destination, request.packet);
        // efa greets a peer that may have finished already, and programs take an error for theirs.
        if (!reply) return header.operation == IBV_WC_SEND ? IBV_WC_SUCCESS : IBV_WC_REM_ABORT_ERR;
        if (!reads || reply->header.status != IBV_WC_SUCCESS) return reply->header.status;
        return store_rdma(request.pieces, IBV_ACCESS_LOCAL_WRITE, std::move(reply->payload))
                   ? IBV_WC_SUCCESS
                   : IBV_WC_LOC_PROT_ERR;
    }

    /// efa waits for each request when it closes, so the queue outlives this thread's use of it.
    void fail_when_mended(const WorkRequest& request) const {
        std::thread([context = qp_base.context, queue = qp_base.send_cq,
                     entry = entry_for(request.id, request.packet.header, IBV_WC_REM_ABORT_ERR)] {
            while (is_cut(context)) std::this_thread::sleep_for(std::chrono::milliseconds(20));
            complete(queue, entry);
        }).detach();
    }

    [[nodiscard]] ibv_wc entry_for(std::uint64_t id, const Packet::Header& header,
                                   ibv_wc_status status) const {
        ibv_wc entry{};
        entry.wr_id = id;
        entry.status = status;
        entry.opcode = header.operation;
        entry.byte_len = static_cast<std::uint32_t>(header.length);
        entry.qp_num = qp_base.qp_num;
        // efa goes by the device's own codes, which are in its efa_errno.h.
        constexpr std::uint32_t invalid_local_key = 5;
        constexpr std::uint32_t bad_remote_address = 7;
        if (status != IBV_WC_SUCCESS)
            entry.vendor_err =
                status == IBV_WC_LOC_PROT_ERR ? invalid_local_key : bad_remote_address;
        return entry;
    }

    // ---- The side that answers ----

    Packet answer(Packet request) {
        const Packet::Header header = request.header;
        const std::vector<ibv_sge> range{
            {header.address, static_cast<std::uint32_t>(header.length), header.key}};
        Packet reply;
        bool allowed = true;
        if (header.operation == IBV_WC_RDMA_READ)
            allowed = load(range, IBV_ACCESS_REMOTE_READ, reply.payload);
        if (header.operation == IBV_WC_RDMA_WRITE)
            allowed =
                store_rdma(range, IBV_ACCESS_REMOTE_WRITE, std::exchange(request.payload, {}));
        if (!allowed) {
            reply.header.status = IBV_WC_REM_ACCESS_ERR;
        } else if (header.operation == IBV_WC_SEND || header.immediate) {
            const std::lock_guard lock(mutex_);
            arrivals_.push_back(std::move(request));
            match_receives();
        }
        return reply;
    }

    /// A message waits for its receive, as if the sender kept trying.
    void match_receives() {
        for (; !arrivals_.empty() && !receives_.empty();
             arrivals_.pop_front(), receives_.pop_front()) {
            const auto& [header, payload] = arrivals_.front();
            const bool stored = store(receives_.front().pieces, IBV_ACCESS_LOCAL_WRITE, payload);
            ibv_wc entry = entry_for(receives_.front().id, header,
                                     stored ? IBV_WC_SUCCESS : IBV_WC_LOC_PROT_ERR);
            entry.opcode =
                header.operation == IBV_WC_SEND ? IBV_WC_RECV : IBV_WC_RECV_RDMA_WITH_IMM;
            entry.wc_flags = header.immediate ? IBV_WC_WITH_IMM : 0;
            entry.imm_data = header.immediate.value_or(0);
            entry.src_qp = header.source.queue_pair;
            entry.slid = static_cast<std::uint16_t>(header.source.device);
            complete(qp_base.recv_cq, entry);
        }
    }

    std::vector<WorkRequest> batch_;
    std::mutex mutex_;  // guards the next two
    std::deque<Packet> arrivals_;
    std::deque<WorkRequest> receives_;
    Responder responder_;  // last, so that its thread ends first
};

QueuePair& pair_of(ibv_qp_ex* pair) { return *static_cast<QueuePair*>(pair); }
QueuePair& pair_of(ibv_qp* pair) { return pair_of(reinterpret_cast<ibv_qp_ex*>(pair)); }

void set_operations(ibv_qp_ex& verbs) {
    using std::uint32_t;
    using std::uint64_t;
    verbs.wr_start = [](ibv_qp_ex*) {};
    verbs.wr_send = [](ibv_qp_ex* pair) { pair_of(pair).begin({}); };
    verbs.wr_send_imm = [](ibv_qp_ex* pair, uint32_t data) {
        pair_of(pair).begin({.immediate = data});
    };
    verbs.wr_rdma_read = [](ibv_qp_ex* pair, uint32_t key, uint64_t address) {
        pair_of(pair).begin({.operation = IBV_WC_RDMA_READ, .key = key, .address = address});
    };
    verbs.wr_rdma_write = [](ibv_qp_ex* pair, uint32_t key, uint64_t address) {
        pair_of(pair).begin({.operation = IBV_WC_RDMA_WRITE, .key = key, .address = address});
    };
    verbs.wr_rdma_write_imm = [](ibv_qp_ex* pair, uint32_t key, uint64_t address, uint32_t data) {
        pair->wr_rdma_write(pair, key, address);
        pair_of(pair).last().packet.header.immediate = data;
    };
    verbs.wr_set_sge_list = [](ibv_qp_ex* pair, std::size_t count, const ibv_sge* pieces) {
        pair_of(pair).last().pieces.assign(pieces, pieces + count);
    };
    // The processor copies inline data, so a GPU's address crashes here as it does in rdma-core.
    verbs.wr_set_inline_data_list = [](ibv_qp_ex* pair, std::size_t count,
                                       const ibv_data_buf* pieces) {
        for (const ibv_data_buf& piece : std::span(pieces, count))
            pair_of(pair).last().packet.payload.append(static_cast<char*>(piece.addr),
                                                       piece.length);
    };
    verbs.wr_set_ud_addr = [](ibv_qp_ex* pair, ibv_ah* device, uint32_t number, uint32_t /*qkey*/) {
        pair_of(pair).last().destination = {device->handle, number};
    };
    verbs.wr_complete = [](ibv_qp_ex* pair) {
        pair_of(pair).carry_out_batch();
        return 0;
    };
}

}  // namespace

ibv_qp* create_queue_pair(ibv_context* context, ibv_qp_init_attr_ex* attributes) {
    auto* const pair = new QueuePair(context, *attributes);
    set_operations(*pair);
    return &pair->qp_base;
}

int post_receives(ibv_qp* pair, ibv_recv_wr* requests, ibv_recv_wr** /*refused*/) {
    for (; requests != nullptr; requests = requests->next) pair_of(pair).post_receive(*requests);
    return 0;
}

}  // namespace fake::efa

extern "C" {

ibv_qp* efadv_create_qp_ex(ibv_context* context, ibv_qp_init_attr_ex* attributes,
                           efadv_qp_init_attr* /*extension*/, std::uint32_t /*size*/) {
    return fake::efa::create_queue_pair(context, attributes);
}

ibv_qp_ex* ibv_qp_to_qp_ex(ibv_qp* pair) { return &fake::efa::pair_of(pair); }

int ibv_modify_qp(ibv_qp* /*pair*/, ibv_qp_attr* /*attributes*/, int /*mask*/) { return 0; }

int ibv_destroy_qp(ibv_qp* pair) {
    delete &fake::efa::pair_of(pair);
    return 0;
}

int ibv_query_qp_data_in_order(ibv_qp* /*pair*/, ibv_wr_opcode /*operation*/,
                               std::uint32_t /*flags*/) {
    return 0;
}

/// There are no rings in the device's memory for libfabric to write by itself.
int efadv_query_qp_wqs(ibv_qp* /*pair*/, efadv_wq_attr* /*sends*/, efadv_wq_attr* /*receives*/,
                       std::uint32_t /*size*/) {
    return EOPNOTSUPP;
}

}  // extern "C"

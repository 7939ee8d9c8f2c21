#include "test/caller/public_calls.hpp"

#include <array>
#include <cstring>
#include <set>

#include "topo/base/cancellation.hpp"
#include "topo/base/file.hpp"
#include "topo/base/text.hpp"

namespace ft::test {
namespace {

/// Room for any result that nobody reads. It starts with `first`, as a size or as an array's room.
class Out {
public:
    explicit Out(std::size_t first = 0) { words_[0] = first; }

    template <typename Result>
    operator Result*() {
        return reinterpret_cast<Result*>(words_.data());
    }

private:
    std::array<std::size_t, 512> words_{};
};

bool is_good(int status) { return status >= 0; }
bool is_good(std::size_t count) { return count > 0; }
bool is_good(const void* result) { return result != nullptr; }

bool open_and_close(const Scene& scene) {
    fabtopo_cxx::Options options = scene.stage.live();
    fabtopo* topology = nullptr;
    int current = 0;
    const bool good =
        fabtopo_open(&options, &topology) == 0 && fabtopo_is_current(topology, &current) == 0;
    fabtopo_close(topology);
    return good;
}

bool open_through_helper(const Scene& scene) {
    fabtopo_cxx::Options options;
    options.infos = scene.stage.domains.infos[0];
    fabtopo* topology = nullptr;
    const bool good = fabtopo_open(&options, &topology) == 0;
    fabtopo_close(topology);
    return good;
}

bool watch_live_ports(const Scene& scene) {
    const fabtopo_cxx::Topology live(scene.stage.live());
    fabtopo_watch* watch = nullptr;
    const bool good = fabtopo_watch_open(live.get(), &watch, Out()) == 0 &&
                      fabtopo_watch_read(watch, Out(), fabtopo_nic_count(live.get())) == 0;
    fabtopo_watch_close(watch);
    return good;
}

bool get_and_sort_infos(const Scene& scene) {
    fi_info* info = nullptr;
    const bool good = fabtopo_getinfo(scene.topology, scene.nic, 0, nullptr, &info) == 0 &&
                      fabtopo_sort_infos(scene.topology, nullptr, 0, &info) == 0;
    fi_freeinfo(info);
    return good;
}

bool allocate_and_copy(const Scene& scene) {
    const fabtopo_device* device = nullptr;
    void* memory = nullptr;
    return fabtopo_device_by_ordinal(scene.topology, FABTOPO_RUNTIME_CUDA, 0, &device) == 0 &&
           fabtopo_alloc(scene.topology, device, 64, &memory) == 0 &&
           fabtopo_copy(scene.topology, memory, Out(), 64) == 0 &&
           fabtopo_free(scene.topology, memory) == 0 &&
           fabtopo_alloc_kind(scene.topology, device, FABTOPO_MEMORY_VMM, 64, &memory) == 0 &&
           fabtopo_free(scene.topology, memory) == 0;
}

bool register_on_one_domain(const Scene& scene) {
    fabtopo_registration* made = nullptr;
    return fabtopo_register(scene.topology, &scene.buffer, scene.domains, nullptr, &made) == 0 &&
           fabtopo_region_count(made) == 1 && fabtopo_region_at(made, 0) != nullptr &&
           fabtopo_deregister(made) == 0;
}

bool register_and_fail_over(const Scene& scene) {
    fabtopo_registration* made = nullptr;
    return fabtopo_register_rails(scene.topology, &scene.buffer, scene.domains, scene.domain_count,
                                  nullptr, &made) == 0 &&
           fabtopo_failure_at(made, 0) == nullptr &&
           fabtopo_registration_drop(made, scene.nic) == 0 &&
           fabtopo_registration_add(made, scene.nic, scene.domains, scene.domain_count) == 0 &&
           fabtopo_region_for(made, scene.nic, 0) != nullptr && fabtopo_deregister(made) == 0;
}

bool run_a_stripe(const Scene& scene) {
    const char* const offer = scene.stage.offer.c_str();
    fabtopo_stripe* stripe = nullptr;
    fabtopo_step step{};
    const bool good = fabtopo_stripe_open(offer, offer, &stripe) == 0 &&
                      fabtopo_stripe_update(stripe, nullptr, offer, nullptr, 0) == 0 &&
                      fabtopo_stripe_add(stripe, nullptr, 0, 64) == 0 &&
                      fabtopo_stripe_next(stripe, 1, &step) == 0 &&
                      fabtopo_stripe_report(stripe, step.id, 0, 2) == 0 &&
                      fabtopo_stripe_pairs(stripe, Out(), Out(64)) == 0;
    fabtopo_stripe_close(stripe);
    return good;
}

bool register_with_attributes(const Scene& scene) {
    fi_mr_attr attr{};
    attr.mr_iov = &scene.buffer.range;
    attr.iov_count = 1;
    fid_mr* region = nullptr;
    if (fabtopo_register_attr(scene.topology, &scene.buffer, scene.domains, &attr, 0, &region,
                              Out()) != 0)
        return false;
    const NoCancellation no_cancellation;  // this call is the program's own
    return fi_close(&region->fid) == 0;
}

/// A callback of the program's may reach a cancellation point.
template <typename... Args>
int call_back(Args... /*args*/) {
    pthread_testcancel();
    return 0;
}

int gather_alone(void* /*context*/, unsigned /*round*/, const void* mine, void* all,
                 std::size_t length) {
    std::memcpy(all, mine, length);
    return call_back();
}

template <typename Object, typename Open, typename... Args>
bool open_then(void (*close)(Object*), Open open, Args... args) {
    Object* object = nullptr;
    const bool good = open(args..., &object) == 0;
    close(object);
    return good;
}

template <auto Prepare>
bool prepare_nixl(const Scene& /*scene*/) {
    fabtopo_cxx::Options options;
    const fabtopo_cxx::Info hints(fi_allocinfo());
    return Prepare(&options, hints.get(), Out()) == 0;
}

// `s` is the scene.
#define CALL_AS(functions, locks, result)                                               \
    PublicCall {                                                                        \
        functions, Locks::locks, []([[maybe_unused]] const Scene& s) { return result; } \
    }
#define CALL(function, ...) CALL_AS(#function, ours, is_good(function(__VA_ARGS__)))
#define CALL_THEIRS(function, ...) CALL_AS(#function, theirs_too, is_good(function(__VA_ARGS__)))

constexpr fabtopo_runtime cuda = FABTOPO_RUNTIME_CUDA;
constexpr fabtopo_tier node = FABTOPO_TIER_NODE;

const std::vector<PublicCall> all_calls{
    // <fabtopo/topology.h>
    {"fabtopo_open fabtopo_is_current fabtopo_close", Locks::ours, open_and_close},
    {"fabtopo_open", Locks::ours, open_through_helper},
    CALL_AS("fabtopo_version", ours, is_good(fabtopo_version())),
    CALL_AS("fabtopo_last_error", ours, is_good(fabtopo_last_error())),
    CALL_AS("fabtopo_warning", ours, fabtopo_warning(s.topology, 99) == nullptr),
    CALL(fabtopo_provider, s.topology),
    CALL(fabtopo_accelerator_count, s.topology),
    CALL(fabtopo_vendor_count, s.topology, FABTOPO_VENDOR_NVIDIA),
    CALL(fabtopo_accelerator_at, s.topology, 0),
    CALL(fabtopo_accelerator_by_pci, s.topology, s.gpu->pci, Out()),
    CALL(fabtopo_accelerator_by_name, s.topology, s.gpu->pci, Out()),
    CALL(fabtopo_vendor_name, FABTOPO_VENDOR_AMD),
    CALL(fabtopo_nic_count, s.topology),
    CALL(fabtopo_nic_at, s.topology, 0),
    CALL(fabtopo_nic_by_name, s.topology, s.nic->name, Out()),
    CALL(fabtopo_nic_domain, s.topology, s.nic, FI_EP_RDM, Out()),
    CALL(fabtopo_numa_node_count, s.topology),
    CALL(fabtopo_numa_node_at, s.topology, 0),
    CALL(fabtopo_rails_by_pci, s.topology, s.gpu->pci, FABTOPO_SHARE, Out()),
    CALL(fabtopo_rails_by_accelerator, s.topology, s.gpu, FABTOPO_SHARE, Out()),
    CALL(fabtopo_rails_by_numa, s.topology, 0, FABTOPO_SHARE, Out()),
    CALL(fabtopo_path_from_accelerator, s.topology, s.gpu, s.nic, Out()),
    CALL(fabtopo_path_from_numa, s.topology, 0, s.nic, Out()),
    CALL(fabtopo_path_name, FABTOPO_PATH_PIX),

    // <fabtopo/details.h> and <fabtopo/links.h>
    CALL(fabtopo_rate_from_accelerator, s.topology, s.gpu, s.rails, Out()),
    CALL(fabtopo_rate_from_numa, s.topology, 0, s.rails, Out()),
    CALL(fabtopo_split_by_accelerator, s.topology, s.gpu, Out()),
    CALL(fabtopo_describe_accelerator, s.topology, s.gpu, Out()),
    CALL(fabtopo_describe_nic, s.topology, s.nic, Out()),
    CALL(fabtopo_cpus, s.topology, s.gpu, nullptr, FABTOPO_SHARE, Out(), Out(64)),
    CALL(fabtopo_explain, s.topology, s.gpu, nullptr, Out()),
    CALL(fabtopo_route_between, s.topology, s.gpu, s.gpu, Out()),
    CALL(fabtopo_reach_name, FABTOPO_REACH_PCIE),
    CALL(fabtopo_link_name, FABTOPO_LINK_XGMI),

    // <fabtopo/memory.h>
    CALL(fabtopo_runtime_name, cuda),
    CALL(fabtopo_memory_name, FABTOPO_MEMORY_VMM),
    CALL(fabtopo_nic_selector, s.topology, s.nic, Out(), Out()),
    CALL_THEIRS(fabtopo_device_count, s.topology, cuda, Out()),
    CALL_THEIRS(fabtopo_device_by_accelerator, s.topology, cuda, s.gpu, -1, Out()),
    CALL_THEIRS(fabtopo_lookup, s.topology, &s, 1, Out(sizeof(fabtopo_buffer)), nullptr),
    CALL_THEIRS(fabtopo_lookup_on, s.topology, s.gpu, 0, s.stage.device_memory, 1,
                Out(sizeof(fabtopo_buffer)), nullptr),
    CALL_THEIRS(fabtopo_memory_kind, s.topology, &s, Out()),
    CALL_THEIRS(fabtopo_allocation_id, &s.buffer, Out()),
    CALL_THEIRS(fabtopo_call_in_context, &s.buffer, call_back<void*>, nullptr),
    {"fabtopo_device_by_ordinal fabtopo_alloc fabtopo_alloc_kind fabtopo_copy fabtopo_free",
     Locks::theirs_too, allocate_and_copy},
    {"fabtopo_register fabtopo_region_count fabtopo_region_at fabtopo_deregister",
     Locks::theirs_too, register_on_one_domain},
    {"fabtopo_register_rails fabtopo_failure_at fabtopo_registration_drop "
     "fabtopo_registration_add fabtopo_region_for",
     Locks::theirs_too, register_and_fail_over},
    {"fabtopo_register_attr", Locks::theirs_too, register_with_attributes},

    // <fabtopo/transfer.h> and <fabtopo/pairing.h>
    {"fabtopo_getinfo fabtopo_sort_infos", Locks::theirs_too, get_and_sort_infos},
    CALL_THEIRS(fabtopo_can_register, s.topology, s.gpu, s.domains, Out()),
    CALL_THEIRS(fabtopo_can_register_kind, s.topology, s.gpu, FABTOPO_MEMORY_VMM, s.domains, Out()),
    {"fabtopo_watch_open fabtopo_watch_read fabtopo_watch_close", Locks::theirs_too,
     watch_live_ports},
    CALL(fabtopo_weights, s.topology, s.gpu, 0, s.rails, Out()),
    CALL(fabtopo_backups, s.topology, s.gpu, 0, Out()),
    CALL(fabtopo_offer, s.topology, s.gpu, 0, s.rails, Out(), Out(4096)),
    CALL(fabtopo_pair_offers, s.stage.offer.c_str(), s.stage.offer.c_str(), 0, Out(), Out(64)),

    // <fabtopo/stripe.h>
    CALL_AS("fabtopo_stripe_open fabtopo_stripe_update fabtopo_stripe_add fabtopo_stripe_next "
            "fabtopo_stripe_report fabtopo_stripe_pairs fabtopo_stripe_close",
            ours, run_a_stripe(s)),

    // <fabtopo/process.h> and <fabtopo/reports.h>
    CALL_THEIRS(fabtopo_visible_count, s.topology, cuda, Out()),
    CALL_THEIRS(fabtopo_visible_at, s.topology, cuda, 0, Out(), Out()),
    CALL(fabtopo_process_accelerator, s.topology, Out(), Out()),
    CALL(fabtopo_process_rails, s.topology, FABTOPO_SHARE, Out()),
    CALL(fabtopo_setting_at, 0),
    CALL_AS("fabtopo_text_report fabtopo_text_free", ours,
            open_then(fabtopo_text_free, fabtopo_text_report, s.topology, "env", nullptr)),
    CALL(fabtopo_bind, s.topology, nullptr, nullptr),
    CALL(fabtopo_bind_with, s.topology, nullptr, 0U, nullptr),

    // <fabtopo/nixl.h>
    {"fabtopo_nixl_prepare", Locks::ours, prepare_nixl<fabtopo_nixl_prepare>},
    {"fabtopo_nixl_prepare_rdma", Locks::ours, prepare_nixl<fabtopo_nixl_prepare_rdma>},
    CALL_AS("fabtopo_nixl_open fabtopo_nixl_close", ours,
            open_then(fabtopo_nixl_close, fabtopo_nixl_open, s.topology, s.stage.domains.infos[0])),
    CALL(fabtopo_nixl_devices, s.nixl.get(), s.gpu->pci, Out(), Out(64)),
    CALL(fabtopo_nixl_iface, s.nixl.get(), s.gpu->pci, Out()),

    // <fabtopo/cluster.h>
    CALL(fabtopo_cluster_record, s.topology, nullptr, 0, 1, Out(), Out(4096)),
    CALL_AS("fabtopo_cluster_gather", ours,
            open_then(fabtopo_cluster_close, fabtopo_cluster_gather, s.topology, nullptr, 0, 1,
                      gather_alone, nullptr)),
    CALL_AS("fabtopo_cluster_parse", ours,
            open_then(fabtopo_cluster_close, fabtopo_cluster_parse, s.stage.record.data(),
                      s.stage.record.size())),
    CALL_AS("fabtopo_cluster_read fabtopo_cluster_close", ours,
            open_then(fabtopo_cluster_close, fabtopo_cluster_read, s.stage.record_file.c_str())),
    CALL(fabtopo_cluster_describe, s.cluster.get()),
    CALL(fabtopo_cluster_rank, s.cluster.get(), 0, Out(sizeof(fabtopo_rank))),
    CALL(fabtopo_cluster_rail, s.cluster.get(), 0, 0, Out(sizeof(fabtopo_rank_rail))),
    CALL(fabtopo_tier_name, node),
    CALL(fabtopo_cluster_tier, s.cluster.get(), 0, 0, Out()),
    CALL(fabtopo_cluster_peer_count, s.cluster.get(), 0, node, Out()),
    CALL(fabtopo_cluster_peer_at, s.cluster.get(), 0, node, 0, Out()),
    CALL(fabtopo_cluster_group_count, s.cluster.get(), node),
    CALL(fabtopo_cluster_group_of, s.cluster.get(), node, 0, Out(), Out()),
    CALL(fabtopo_cluster_group_ranks, s.cluster.get(), node, 0, Out(), Out()),
    CALL(fabtopo_cluster_host_ranks, s.cluster.get(), 0, Out(), Out()),
    CALL(fabtopo_cluster_domain_ranks, s.cluster.get(), 0, Out(), Out()),
    CALL(fabtopo_cluster_coords, s.cluster.get(), 0, Out()),
    CALL(fabtopo_cluster_ranks_at, s.cluster.get(), Out(), Out(), Out()),
    CALL(fabtopo_cluster_pairs, s.cluster.get(), 0, 0, 0, Out(), Out(64)),
    CALL(fabtopo_cluster_pair_rails, s.cluster.get(), 0, 0, 0, Out(), Out(), Out(64)),
    CALL(fabtopo_cluster_oddity, s.cluster.get(), 0, Out()),
    CALL(fabtopo_cluster_report, s.cluster.get(), FABTOPO_REPORT_JSON,
         call_back<void*, const char*, std::size_t>, nullptr),
};

#undef CALL_AS
#undef CALL
#undef CALL_THEIRS

TEST(PublicCalls, TheListHasEveryExportedFunction) {
    std::set<std::string> exported;
    for (const std::string& line : split(read_file(SOURCE_DIR "/api/libfabtopo.map"), '\n')) {
        if (const std::string_view word = trim(line); word.starts_with("fabtopo_"))
            exported.emplace(word.substr(0, word.find(';')));
    }
    std::set<std::string> listed;
    for (const PublicCall& call : all_calls) {
        for (const std::string& function : split(call.functions, ' ')) listed.insert(function);
    }
    EXPECT_THAT(listed, testing::ContainerEq(exported));
}

}  // namespace

const std::vector<PublicCall>& public_calls() { return all_calls; }

}  // namespace ft::test

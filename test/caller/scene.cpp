#include "test/caller/scene.hpp"

#include <pthread.h>

#include <fstream>

#include "test/fakes/patched.hpp"

namespace ft::test {
namespace {

using fake::Patched;

int close_region(fid* region) {
    Stage::in_provider();
    return Patched<fi_ops>::original.close(region);
}

int open_region(fid* domain, const fi_mr_attr* attr, std::uint64_t flags, fid_mr** region) {
    Stage::in_provider();
    const int status = Patched<fi_ops_mr>::original.regattr(domain, attr, flags, region);
    if (status == 0) Patched<fi_ops>::install((*region)->fid.ops).close = close_region;
    return status;
}

fabtopo_cxx::Options on_first_gpu() {
    fabtopo_cxx::Options options;
    options.accelerator = "0000:11:00.0";
    return options;
}

}  // namespace

Stage::Stage() : record_file(scratch.path() / "records") {
    Rig::start({"cuda"});
    device_memory = fake::allocate(fake::Owner::cuda, fake::Kind::device, 0, 2 * mebibyte);
    in_provider = pthread_testcancel;
    for (const fabtopo_domain& domain : domains.all)
        Patched<fi_ops_mr>::install(domain.domain->mr).regattr = open_region;

    const fabtopo_cxx::Topology& topology = rig.topology();
    const fabtopo_accelerator& gpu = topology.accelerators()[0];
    offer = fabtopo_cxx::offer(topology, gpu, topology.rails(gpu));
    const fabtopo_record_options options{.size = sizeof options,
                                         .accelerator = &gpu,
                                         .partition = 0,
                                         .scope = FABTOPO_SHARE,
                                         .host_id = "host"};
    std::size_t length = FABTOPO_RECORD_MAX;
    record.resize(length);
    EXPECT_EQ(fabtopo_cluster_record(topology.get(), &options, 0, 1, record.data(), &length), 0);
    record.resize(length - 1);
    std::ofstream(record_file) << record << '\n';
    const fabtopo_cxx::Topology fills_the_cache(live());
}

fabtopo_cxx::Options Stage::live() const {
    fabtopo_cxx::Options options;
    options.input = "";
    options.cache = scratch.path().c_str();
    return options;
}

Scene::Scene(const Stage& on) : stage(on), owner(on_first_gpu()) {
    using fabtopo_cxx::detail::call;
    cluster.reset(
        call<fabtopo_cluster*>(fabtopo_cluster_parse, on.record.data(), on.record.size()));
    nixl.reset(call<const fabtopo_nixl*>(fabtopo_nixl_open, topology, on.domains.infos[0]));
}

}  // namespace ft::test

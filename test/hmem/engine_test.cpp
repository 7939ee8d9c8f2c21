// <fabtopo/transfer.h>: opening a rail, trying an accelerator's memory, and watching the ports.
#include <poll.h>
#include <sched.h>

#include <cstring>

#include "test/hmem/rig.hpp"
#include "test/support/allocations.hpp"
#include "test/support/infos.hpp"
#include "test/support/sys_tree.hpp"

namespace ft::test {
namespace {

fabtopo_cxx::Info rdm_hints(std::uint64_t caps) {
    fabtopo_cxx::Info hints(fi_allocinfo());
    hints->caps = caps;
    hints->ep_attr->type = FI_EP_RDM;
    hints->domain_attr->mr_mode = FI_MR_LOCAL | FI_MR_VIRT_ADDR | FI_MR_ALLOCATED | FI_MR_PROV_KEY |
                                  FI_MR_HMEM | FI_MR_ENDPOINT;
    return hints;
}

bool fires_within(const fabtopo_cxx::Watch& watch, int milliseconds) {
    pollfd entry{watch.descriptor(), POLLIN, 0};
    return poll(&entry, 1, milliseconds) == 1;
}

/// Reads after each event, until the NIC is in that state.
bool comes_to_be(fabtopo_cxx::Watch& watch, const fabtopo_nic& nic, unsigned char state) {
    for (int events = 0; events < 20 && fires_within(watch, 20'000); ++events) {
        if (watch.read()[nic.id] == state) return true;
    }
    return false;
}

bool run_ip(const std::string& commands) {
    return run_program({"sh", "-ec", "PATH=$PATH:/usr/sbin:/sbin;" + commands}).status == 0;
}

/// Gives this process a network namespace with the interfaces near and far, which are a veth pair.
bool enter_veth_namespace() {
    return unshare(CLONE_NEWNET) == 0 &&
           run_ip(
               "ip link add near type veth peer name far; ip address add 169.254.7.1/16 dev near;"
               "ip address add 198.18.0.1/24 dev near; ip link set near up; ip link set far up;"
               "until ip link show near | grep -q 'state UP'; do sleep 0.05; done");
}

TEST_IN_CHILD(Getinfo, OneSetOfHintsGivesEachNicsOwnEntry) {
    const Machine machine = machine_with({{"11:00.0", nvidia_gpu, 1, 3}});
    const Rig rig(machine, fake_nics(machine, Provider::efa, "no_hmem"));
    const fabtopo_cxx::Info hints = rdm_hints(FI_RMA);
    hints->domain_attr->name = strdup("e0-rdm");
    for (const fabtopo_nic& nic : rig.topology().nics()) {
        const fabtopo_cxx::Info info = fabtopo_cxx::getinfo(rig.topology(), nic, hints.get());
        EXPECT_EQ(info->domain_attr->name, std::string(nic.name) + "-rdm");
        EXPECT_EQ(info->next, nullptr);
        EXPECT_EQ(info->fabric_attr->api_version,
                  std::min<std::uint32_t>(fi_version(), FABTOPO_DEFAULT_FI_VERSION));
    }
    EXPECT_EQ(hints->fabric_attr->prov_name, nullptr);

    const fabtopo_nic& nic = rig.topology().nics()[1];
    const auto version_for = [&](std::uint32_t version) {
        return fabtopo_cxx::getinfo(rig.topology(), nic, nullptr, version)
            ->fabric_attr->api_version;
    };
    EXPECT_EQ(version_for(FI_VERSION(1, 9)), FI_VERSION(1, 9));
    EXPECT_EQ(version_for(FI_VERSION(99, 0)), fi_version());
    EXPECT_THAT(
        error_of([&] { fabtopo_cxx::getinfo(rig.topology(), nic, rdm_hints(FI_HMEM).get()); }),
        HasSubstr("efa offers nothing on e1 that meets the hints, which ask for FI_HMEM"));
    fi_info* info = nullptr;
    const fabtopo_nic foreign = nic;
    EXPECT_EQ(fabtopo_getinfo(rig.topology().get(), &foreign, 0, nullptr, &info), -FI_EINVAL);
}

TEST_IN_CHILD(Getinfo, OfAnInterfacesAddressesItTakesTheOneInThePlansSubnet) {
    if (!enter_veth_namespace()) GTEST_SKIP() << "it needs a network namespace with a veth pair";
    const ScopedEnv cache("FABTOPO_CACHE", "off");
    const fabtopo_cxx::Topology topology;
    const fabtopo_cxx::Info hints = rdm_hints(FI_RMA);
    EXPECT_STREQ(
        fabtopo_cxx::getinfo(topology, topology.nic("near"), hints.get())->fabric_attr->name,
        "198.18.0.0/24");
    hints->fabric_attr->prov_name = strdup("tcp;ofi_rxm");
    EXPECT_STREQ(
        fabtopo_cxx::getinfo(topology, topology.nic("near"), hints.get())->fabric_attr->prov_name,
        "tcp;ofi_rxm");
}

TEST_IN_CHILD(Getinfo, ANicThatWasDownAtTheOpenCanBeOpenedOnceItIsUp) {
    if (!enter_veth_namespace()) GTEST_SKIP() << "it needs a network namespace with a veth pair";
    // Only sysfs lists an interface that is down.
    if (unshare(CLONE_NEWNS) != 0 || !run_ip("mount --make-rprivate /; mount -t sysfs sysfs /sys"))
        GTEST_SKIP() << "it needs a sysfs of its own";
    ASSERT_TRUE(run_ip("ip link set near down"));
    const ScopedEnv cache("FABTOPO_CACHE", "off");
    const fabtopo_cxx::Topology topology;
    const fabtopo_nic& near = topology.nic("near");
    const fabtopo_cxx::Info hints = rdm_hints(FI_RMA);
    fabtopo_cxx::Watch watch(topology);
    ASSERT_TRUE(run_ip("ip link set near up"));
    ASSERT_TRUE(comes_to_be(watch, near, 1));
    EXPECT_STREQ(fabtopo_cxx::getinfo(topology, near, hints.get())->domain_attr->name, "near");
    ASSERT_TRUE(run_ip("ip link set near down"));
    hints->caps |= FI_MULTICAST | FI_NAMED_RX_CTX;
    EXPECT_THAT(error_of([&] { fabtopo_cxx::getinfo(topology, near, hints.get()); }),
                HasSubstr("its link is down"));
}

TEST(CanRegister, ItTellsTheWayOrTheCauseAndLeavesNothingBehind) {
    const std::vector<std::pair<std::string, std::string>> cases{
        {"", "way 0"},
        {"mr_endpoint", "way 0"},
        {"needs_dmabuf", "way 1"},
        {"needs_dmabuf refuses_dmabuf", "dma-buf: the provider refuses it"},
        {"built_without", "built without FI_HMEM_CUDA"}};
    for (const auto& item : cases) {
        in_child([&] {
            const Machine machine = machine_with({{"11:00.0"}, {"22:00.0"}});
            const Rig rig(machine,
                          fake_gpus(machine) + fake_nics(machine, Provider::efa, item.first));
            Rig::start({"cuda"});
            Domains domains("efa", FI_RMA | FI_HMEM);
            domains.claim_dmabuf_api();
            const auto way = fabtopo_cxx::can_register(
                rig.topology(), rig.topology().accelerators()[1], domains.all[1]);
            EXPECT_THAT(way ? "way " + std::to_string(*way) : fabtopo_last_error(),
                        HasSubstr(item.second));
            const fake::Registration tried = fake::registrations().at(0);
            EXPECT_EQ(tried.device, 1U);
            EXPECT_FALSE(fake::block_at(fake::Owner::cuda, reinterpret_cast<void*>(tried.address)));
            EXPECT_EQ(fake::adjust("region", 0), 0);
        });
    }
}

TEST_IN_CHILD(CanRegister, ItTriesVmmOfTwoPiecesTooAndLeavesNothingBehind) {
    const Machine machine = machine_with({{"11:00.0"}});
    const Rig rig(machine, fake_gpus(machine) + fake_nics(machine, Provider::efa, "stages"));
    load_fake("vendor/libcuda.so.1");
    Domains domains("efa", FI_RMA | FI_HMEM);
    domains.claim_dmabuf_api();
    const fabtopo_accelerator& gpu = rig.topology().accelerators()[0];
    EXPECT_FALSE(fabtopo_cxx::can_register(rig.topology(), gpu, domains.all[0]));
    EXPECT_THAT(fabtopo_last_error(), HasSubstr("ordinary device memory works, but VMM"));
    EXPECT_EQ(fake::registrations().back().length, 4 * mebibyte);
    EXPECT_EQ(fabtopo_cxx::can_register(rig.topology(), gpu, domains.all[0], FABTOPO_MEMORY_DEVICE),
              FABTOPO_WAY_STAGED);
    EXPECT_THROW(
        fabtopo_cxx::can_register(rig.topology(), gpu, domains.all[0], FABTOPO_MEMORY_HOST),
        fabtopo_cxx::Error);
    for (const char* const counter : {"context", "handle", "region", "mapping", "reservation"})
        EXPECT_EQ(fake::adjust(counter, 0), 0) << counter;
}

TEST_IN_CHILD(Alloc, VmmHasPiecesOfTwentyMebibytesOrTwoSmallerOnes) {
    const Machine machine = machine_with({{"11:00.0"}});
    const Rig rig(machine, fake_gpus(machine));
    load_fake("vendor/libcuda.so.1");
    const fabtopo_device& device = fabtopo_cxx::device(rig.topology(), FABTOPO_RUNTIME_CUDA, 0);
    for (const auto& [length, pieces] :
         {std::pair(1UL, 1), {4 * mebibyte, 2}, {41 * mebibyte, 3}}) {
        void* address = nullptr;
        ASSERT_EQ(
            fabtopo_alloc_kind(rig.topology().get(), &device, FABTOPO_MEMORY_VMM, length, &address),
            0);
        EXPECT_EQ(rig.lookup(address, length).kind, FABTOPO_MEMORY_VMM);
        EXPECT_EQ(fake::adjust("mapping", 0), pieces);
        EXPECT_EQ(fabtopo_free(rig.topology().get(), address), 0);
    }
    for (const char* const counter : {"context", "handle", "mapping", "reservation"})
        EXPECT_EQ(fake::adjust(counter, 0), 0) << counter;
}

TEST_IN_CHILD(CanRegister, ItTriesTheMemoryOfAnIntelGpu) {
    const Machine machine = machine_with({{"11:00.0", intel_gpu}, {"22:00.0", intel_gpu}});
    const Rig rig(machine, fake_gpus(machine) + fake_nics(machine, Provider::efa));
    load_fake("vendor/libze_loader.so.1");
    const Domains domains("efa", FI_RMA | FI_HMEM);
    EXPECT_EQ(
        fabtopo_cxx::can_register(rig.topology(), rig.topology().accelerators()[1], domains.all[1]),
        FABTOPO_WAY_PLAIN);
    const fake::Registration tried = fake::registrations().at(0);
    EXPECT_EQ(tried.iface, FI_HMEM_ZE);
    EXPECT_EQ(tried.device, 1U);
    EXPECT_FALSE(fake::block_at(fake::Owner::ze, reinterpret_cast<void*>(tried.address)));
}

TEST_IN_CHILD(CanRegister, WithoutHmemItIsNoAndWithoutMemoryToTryItIsUnknown) {
    const Machine machine = machine_with({{"11:00.0"}, {"22:00.0", gaudi}});
    const Rig rig(machine, fake_gpus(machine) + fake_nics(machine, Provider::efa));
    load_fake("vendor/libcuda.so.1");
    const auto accelerators = rig.topology().accelerators();
    const Domains plain("efa", FI_RMA);
    EXPECT_FALSE(fabtopo_cxx::can_register(rig.topology(), accelerators[0], plain.all[0]));
    EXPECT_THAT(fabtopo_last_error(), HasSubstr("opened without FI_HMEM"));
    EXPECT_FALSE(fake::is_started(fake::Library::cuda));
    const Domains with_hmem("efa", FI_RMA | FI_HMEM);
    fabtopo_way way{};
    EXPECT_EQ(fabtopo_can_register(rig.topology().get(), &accelerators[1], &with_hmem.all[1], &way),
              -FI_ENODATA);
}

TEST_IN_CHILD(Watch, TheKernelReportsALostCarrierAndItsReturn) {
    if (!enter_veth_namespace()) GTEST_SKIP() << "it needs a network namespace with a veth pair";
    const ScopedEnv cache("FABTOPO_CACHE", "off");
    const ScopedEnv only("FABTOPO_INCLUDE", "near");
    const fabtopo_cxx::Topology topology;
    const fabtopo_nic& near = topology.nic("near");
    const std::size_t descriptors = open_descriptors();
    {
        fabtopo_cxx::Watch watch(topology);
        const std::size_t before = allocations();
        EXPECT_EQ(watch.read()[near.id], 1);
        EXPECT_EQ(allocations(), before);
        EXPECT_FALSE(fires_within(watch, 300));
        ASSERT_TRUE(run_ip("ip link set far down"));
        EXPECT_TRUE(comes_to_be(watch, near, 0));
        ASSERT_TRUE(run_ip("ip link set far up"));
        EXPECT_TRUE(comes_to_be(watch, near, 1));
        ASSERT_TRUE(run_ip("ip link delete near"));
        EXPECT_TRUE(comes_to_be(watch, near, 0));
    }
    EXPECT_EQ(open_descriptors(), descriptors);
}

TEST_IN_CHILD(Watch, WithoutEventsATimerFindsAPortThatComesUp) {
    SysTree tree;
    const SysTree::Path port = tree.rdma("mlx5_0", tree.function("03:00.0", connectx_ib),
                                         "InfiniBand", {{"ports/1/state", "1: DOWN"}});
    const ScopedEnv cache("FABTOPO_CACHE", "off");
    const fabtopo_cxx::Topology topology;
    fabtopo_cxx::Watch watch(topology);
    EXPECT_EQ(watch.read()[topology.nic("mlx5_0").id], 0);
    tree.write(port, {{"ports/1/state", "4: ACTIVE"}});
    EXPECT_TRUE(comes_to_be(watch, topology.nic("mlx5_0"), 1));
    tree.write(port, {{"ports/1/state", "2: INIT"}});
    EXPECT_TRUE(comes_to_be(watch, topology.nic("mlx5_0"), 0));
}

TEST_IN_CHILD(Watch, ANewOfferMovesAPairOffABackupThatHasFailed) {
    SysTree tree;
    std::vector<SysTree::Path> ports;
    for (const std::string unit : {"0", "1", "2"}) {
        ports.push_back(tree.rdma("mlx5_" + unit, tree.function("1" + unit + ":00.0", connectx_ib),
                                  "InfiniBand", {{"ports/1/state", "4: ACTIVE"}}));
    }
    tree.function("20:00.0", h100);
    Infos infos;
    infos.add({"verbs", "mlx5_0"}).add({"verbs", "mlx5_1"}).add({"verbs", "mlx5_2"});
    fabtopo_cxx::Options options;
    options.infos = infos.list();
    options.cache = "off";
    options.pin = "0000:20:00.0=mlx5_0";
    const fabtopo_cxx::Topology topology(options);
    const auto& gpu = topology.accelerators()[0];
    const std::string peer = R"({"format":1,"kind":"offer","rails":[1],"backups":[2]})";
    const auto meeting_rail = [&] {
        const std::string own = fabtopo_cxx::offer(topology, gpu, topology.rails(gpu));
        return fabtopo_cxx::pair_offers(own, peer, FABTOPO_PAIR_ISOLATED).at(0).local;
    };
    EXPECT_EQ(meeting_rail(), 1U);
    tree.write(ports[1], {{"ports/1/state", "1: DOWN"}});
    EXPECT_EQ(meeting_rail(), 2U);
    tree.write(ports[1], {{"ports/1/state", "4: ACTIVE"}});
    EXPECT_EQ(meeting_rail(), 1U);
}

TEST_IN_CHILD(Watch, ARecordingKeepsItsStatesAndAFilteredNicIsNotWatched) {
    Machine machine = machine_with({{"11:00.0", nvidia_gpu, 1, 3}});
    machine.nics[1].state = PortState::down;
    const ScopedEnv filter("FABTOPO_EXCLUDE", "e2");
    const Rig rig(machine, "");
    fabtopo_cxx::Watch watch(rig.topology());
    EXPECT_THAT(watch.read(), ElementsAre(1, 0, 0));
    EXPECT_FALSE(fires_within(watch, 0));

    fabtopo_watch* plain = nullptr;
    int descriptor = -1;
    ASSERT_EQ(fabtopo_watch_open(rig.topology().get(), &plain, &descriptor), 0);
    std::array<unsigned char, 2> too_few{};
    EXPECT_EQ(fabtopo_watch_read(plain, too_few.data(), too_few.size()), -FI_ETOOSMALL);
    EXPECT_EQ(fabtopo_watch_read(plain, nullptr, 3), -FI_EINVAL);
    fabtopo_watch_close(plain);
}

}  // namespace
}  // namespace ft::test

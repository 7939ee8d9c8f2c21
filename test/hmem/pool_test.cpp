// Pools, and rails that fail, leave and return.
#include <sys/mman.h>

#include <atomic>
#include <bit>
#include <cstring>
#include <random>
#include <sstream>
#include <thread>

#include <fmt/format.h>

#include "core/transfer/pool_layout.hpp"
#include "hmem/host_memory.hpp"
#include "hmem/host_pool.hpp"
#include "test/hmem/rig.hpp"
#include "test/support/allocations.hpp"

namespace ft::test {
namespace {

constexpr std::size_t gibibyte = 1024 * mebibyte;

/// A GPU with the rails e0 to e3, and another with e4.
struct PoolRig {
    explicit PoolRig(const std::string& faulty = "", const std::string& provider_options = "",
                     int code = EIO)
        : rig(machine, fake_gpus(machine) + nics(faulty, provider_options, code)),
          domains("efa", FI_RMA | FI_HMEM) {
        Rig::start({"cuda"});
    }

    [[nodiscard]] std::string nics(const std::string& faulty, const std::string& options,
                                   int code) const {
        const std::string records = fake_nics(machine, Provider::efa, options);
        return faulty.empty() ? records
                              : replaced(records, faulty + "-rdm",
                                         fmt::format("{}-rdm fails={}", faulty, code));
    }
    [[nodiscard]] const fabtopo_nic& nic(std::size_t id) const { return rig.topology().nics()[id]; }
    [[nodiscard]] Buffer gpu_memory(std::size_t length = mebibyte) const {
        return rig.lookup(fake::allocate(fake::Owner::cuda, fake::Kind::device, 0, length), length);
    }
    /// Addresses only: the fake provider touches no page.
    [[nodiscard]] Buffer host_pool(std::size_t length) const {
        Buffer buffer = rig.lookup(
            mmap(nullptr, length, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0), length);
        buffer.rails = gpu_memory().rails;
        return buffer;
    }
    [[nodiscard]] Registration registered(const Buffer& buffer) const {
        return {rig.topology(), buffer, domains.all, options};
    }

    const Machine machine = machine_with({{"11:00.0", nvidia_gpu, 1, 4}, {"22:00.0"}});
    const Rig rig;
    Domains domains;
    fabtopo_cxx::MrOptions options;
};

/// "e0:0-4 e1:2-6", in that unit.
std::string regions_text(const Registration& registration, std::size_t unit = mebibyte) {
    std::string text;
    for (const fabtopo_region& region : registration.regions()) {
        text += fmt::format("{}{}:{}-{}", text.empty() ? "" : " ", region.nic->name,
                            region.offset / unit, (region.offset + region.length) / unit);
    }
    return text;
}

TEST_IN_CHILD(Failover, BestEffortLeavesOutAndListsTheRailsThatFail) {
    PoolRig rig("e0");
    rig.options.best_effort = 1;
    std::vector<fabtopo_cxx::Domain> without_e2 = rig.domains.all;
    without_e2[2].domain = nullptr;
    Registration registration(rig.rig.topology(), rig.gpu_memory(), without_e2, rig.options);
    EXPECT_EQ(regions_text(registration), "e1:0-1 e3:0-1");
    ASSERT_EQ(registration.failures().size(), 2U);
    EXPECT_EQ(registration.failures()[0].nic, &rig.nic(2));
    EXPECT_EQ(registration.failures()[0].code, -FI_ENODEV);
    EXPECT_EQ(registration.failures()[1].code, -FI_EIO);
    EXPECT_THAT(registration.failures()[1].message, HasSubstr("e1-rdm takes the same memory"));

    registration.add(rig.nic(2), rig.domains.all);
    EXPECT_EQ(registration.region_for(rig.nic(2), 0)->domain, 2U);
    EXPECT_THAT(error_of([&] { registration.add(rig.nic(0), rig.domains.all); }),
                HasSubstr("e1 takes the same memory, so this NIC is at fault"));
    ASSERT_EQ(registration.failures().size(), 1U);
    EXPECT_EQ(registration.failures()[0].nic, &rig.nic(0));
    EXPECT_EQ(fake::adjust("region", 0), 3);
}

TEST_IN_CHILD(Failover, RailsComeAndGoAlsoAfterARegistrationOnOneDomain) {
    const PoolRig rig;
    Registration registration(rig.rig.topology(), rig.gpu_memory(), rig.domains.all[1]);
    EXPECT_THAT(error_of([&] { registration.add(rig.nic(1), rig.domains.all); }),
                HasSubstr("e1 holds as much of the buffer as it can"));
    registration.add(rig.nic(3), rig.domains.all);
    EXPECT_EQ(regions_text(registration), "e1:0-1 e3:0-1");
    registration.drop(rig.nic(1));
    registration.add(rig.nic(1), rig.domains.all);
    EXPECT_EQ(regions_text(registration), "e3:0-1 e1:0-1");
}

TEST_IN_CHILD(Failover, AZeroedDomainIsPassedOverWhereverItStands) {
    PoolRig rig;
    rig.options.best_effort = 1;
    const Buffer buffer = rig.gpu_memory();
    for (unsigned zeroed = 0; zeroed < 16; ++zeroed) {
        std::array<fabtopo_domain, 4> domains{};
        for (unsigned rail = 0; rail < 4; ++rail) {
            if ((zeroed >> rail & 1U) == 0) domains.at(rail) = rig.domains.all[rail];
        }
        fabtopo_registration* registration = nullptr;
        EXPECT_EQ(fabtopo_register_rails(rig.rig.topology().get(), &buffer, domains.data(), 4,
                                         &rig.options, &registration),
                  zeroed == 15 ? -FI_ENODEV : 0);
        EXPECT_EQ(fabtopo_region_count(registration), 4U - std::popcount(zeroed));
        EXPECT_EQ(fabtopo_deregister(registration), 0);
    }
}

TEST_IN_CHILD(Failover, ADomainWithoutItsSizeIsNamedAsSuch) {
    const PoolRig rig;
    const Buffer buffer = rig.gpu_memory();
    fabtopo_domain domain = rig.domains.all[0];
    domain.size = 0;
    fabtopo_registration* registration = nullptr;
    EXPECT_EQ(fabtopo_register_rails(rig.rig.topology().get(), &buffer, &domain, 1, nullptr,
                                     &registration),
              -FI_EINVAL);
    EXPECT_THAT(fabtopo_last_error(), HasSubstr("a fabtopo_domain lacks its size"));
}

TEST_IN_CHILD(Failover, ARailThatLeavesAndReturnsOftenTakesNoMoreMemory) {
    PoolRig rig;
    rig.options.cut = FABTOPO_CUT_AT_LIMITS;
    rig.options.max_region_length = mebibyte;
    Registration registration = rig.registered(rig.gpu_memory(4 * mebibyte));
    const std::size_t regions = registration.regions().size();
    const auto cycle = [&](int times) {
        while (times-- > 0) {
            registration.drop(rig.nic(1));
            registration.add(rig.nic(1), rig.domains.all);
            fake::forget_registrations();
        }
        return heap_in_use();
    };
    const std::size_t before = cycle(10);
    EXPECT_LT(cycle(1000), before + 4000) << "the smallest block in each cycle would be more";
    EXPECT_EQ(registration.regions().size(), regions);
}

TEST_IN_CHILD(Failover, ACallersOwnSetIsTakenAndChecked) {
    PoolRig rig("e0");
    rig.options.best_effort = 1;
    Buffer buffer = rig.gpu_memory();
    const auto outcome = [&](const fabtopo_cxx::RailSet& set) {
        buffer.rails = set.get();
        std::string text;
        const std::string error = error_of([&] { text = regions_text(rig.registered(buffer)); });
        return text.empty() ? error : text;
    };
    EXPECT_EQ(outcome({&rig.nic(4), &rig.nic(1)}), "e4:0-1 e1:0-1");
    EXPECT_THAT(outcome({&rig.nic(0)}), HasSubstr("on e0-rdm: Input/output error"));
    EXPECT_THAT(outcome({&rig.nic(1), &rig.nic(1)}), HasSubstr("twice"));
    EXPECT_THAT(outcome({}), HasSubstr("has no rail"));
    EXPECT_EQ(fake::adjust("region", 0), 0);
}

TEST_IN_CHILD(Failover, RailsLeaveAndReturnWhileOtherThreadsFindRegions) {
    const PoolRig rig;
    Registration registration = rig.registered(rig.gpu_memory());
    const fabtopo_region* const steady = registration.region_for(rig.nic(0), 5);
    std::atomic<bool> done = false;
    std::thread reader([&] {
        const std::size_t before = allocations();
        bool is_right = true;
        do {
            const fabtopo_region* const flapping = registration.region_for(rig.nic(1), 5);
            is_right = is_right && registration.region_for(rig.nic(0), 5) == steady &&
                       (flapping == nullptr || flapping->length == mebibyte);
        } while (!done);
        EXPECT_EQ(allocations(), before);
        EXPECT_TRUE(is_right);
    });
    for (int round = 0; round < 200; ++round) {
        registration.drop(rig.nic(1));
        EXPECT_EQ(registration.region_for(rig.nic(1), 0), nullptr);
        registration.add(rig.nic(1), rig.domains.all);
    }
    done = true;
    reader.join();
    EXPECT_THAT(error_of([&] { registration.add(rig.nic(1), rig.domains.all); }),
                HasSubstr("e1 holds as much of the buffer as it can"));
    registration.drop(rig.nic(4));
    registration.add(rig.nic(4), rig.domains.all);
    EXPECT_EQ(fake::registrations().back().context, 0);
    EXPECT_EQ(regions_text(registration), "e0:0-1 e2:0-1 e3:0-1 e1:0-1 e4:0-1");
    EXPECT_EQ(fake::adjust("region", 0), 5);
}

TEST_IN_CHILD(Failover, ADropThatLibfabricRefusesCanBeRepeated) {
    const PoolRig rig("", "busy_once");
    Registration registration = rig.registered(rig.gpu_memory());
    EXPECT_THAT(error_of([&] { registration.drop(rig.nic(1)); }), HasSubstr("keeps a region open"));
    EXPECT_EQ(registration.region_for(rig.nic(1), 0), nullptr);
    EXPECT_THAT(error_of([&] { registration.add(rig.nic(1), rig.domains.all); }),
                HasSubstr("repeat its drop"));
    registration.drop(rig.nic(1));
    EXPECT_EQ(fake::adjust("region", 0), 3);
}

TEST_IN_CHILD(Pool, EachCutIsARegionWithItsOwnAddressKeyAndPlaceInTheDmabuf) {
    PoolRig rig("", "needs_dmabuf");
    rig.domains.claim_dmabuf_api();
    rig.options.max_region_length = 2 * mebibyte;
    rig.options.requested_key = 70;
    char* const base = fake::allocate(fake::Owner::cuda, fake::Kind::device, 0, 6 * mebibyte);
    const Buffer buffer = rig.rig.lookup(base + 100, 5 * mebibyte);
    EXPECT_THAT(error_of([&] { static_cast<void>(rig.registered(buffer)); }), HasSubstr("a `cut`"));
    rig.options.cut = FABTOPO_CUT_AT_LIMITS;
    const Registration registration = rig.registered(buffer);
    ASSERT_EQ(registration.regions().size(), 12U);
    const auto seen = fake::registrations();
    std::size_t offset = 0;
    for (std::size_t index = 0; index < 3; ++index) {
        const fabtopo_region& region = registration.regions()[index];
        const fake::Registration& exported = seen.at(2 * index + 1);
        EXPECT_EQ(region.offset, offset);
        EXPECT_EQ(region.remote_address, reinterpret_cast<std::uintptr_t>(base + 100 + offset));
        EXPECT_TRUE(exported.dmabuf);
        EXPECT_EQ(exported.address, region.remote_address);
        EXPECT_EQ(exported.length, region.length);
        EXPECT_EQ(exported.key, 70 + index);
        EXPECT_EQ(registration.region_for(rig.nic(0), offset), &region);
        offset += region.length;
        EXPECT_EQ(registration.region_for(rig.nic(0), offset - 1), &region);
    }
    EXPECT_EQ(offset, 5 * mebibyte);
    EXPECT_EQ(registration.region_for(rig.nic(0), offset), nullptr);
    EXPECT_EQ(registration.region_for(rig.nic(4), 0), nullptr);
    rig.options.max_region_length = 1;
    EXPECT_THAT(error_of([&] { static_cast<void>(rig.registered(buffer)); }),
                HasSubstr("over 65536 regions"));
}

TEST_IN_CHILD(Pool, TheReleasedOptionsCutNothingWhateverTheirPaddingHolds) {
    PoolRig rig;
    constexpr std::size_t released_size = 48;
    constexpr std::size_t padding = 44;
    rig.options.size = released_size;
    std::memset(reinterpret_cast<char*>(&rig.options) + padding, 0xff,
                sizeof rig.options - padding);
    EXPECT_EQ(regions_text(rig.registered(rig.host_pool(160 * gibibyte)), gibibyte),
              "e0:0-160 e1:0-160 e2:0-160 e3:0-160");
}

TEST_IN_CHILD(Pool, MorePagesThanAnEfaHoldsAreSpreadOverTheRails) {
    if (page_size() != 4096) GTEST_SKIP() << "the sizes here are for pages of 4 KiB";
    PoolRig rig;
    rig.options.cut = FABTOPO_CUT_AT_LIMITS;
    EXPECT_EQ(regions_text(rig.registered(rig.host_pool(88 * gibibyte)), gibibyte),
              "e0:0-88 e1:0-88 e2:0-88 e3:0-88");
    Registration registration = rig.registered(rig.host_pool(160 * gibibyte));
    EXPECT_EQ(regions_text(registration, gibibyte),
              "e0:0-80 e1:40-120 e2:80-160 e3:0-40 e3:120-160");
    EXPECT_EQ(registration.region_for(rig.nic(3), 40 * gibibyte), nullptr);
    registration.drop(rig.nic(1));
    registration.add(rig.nic(4), rig.domains.all);
    EXPECT_THAT(regions_text(registration, gibibyte), testing::EndsWith(" e4:40-120"));
}

TEST_IN_CHILD(Pool, OffersFromThoseThatHoldAPartJoinAnyTwoParts) {
    if (page_size() != 4096) GTEST_SKIP() << "the sizes here are for pages of 4 KiB";
    PoolRig rig;
    rig.options.cut = FABTOPO_CUT_AT_LIMITS;
    const Registration registration = rig.registered(rig.host_pool(160 * gibibyte));
    const auto offer_at = [&](std::size_t offset) {
        std::vector<const fabtopo_nic*> nics;
        for (const fabtopo_nic& nic : rig.rig.topology().nics()) {
            if (registration.region_for(nic, offset) != nullptr) nics.push_back(&nic);
        }
        const fabtopo_rails holders{nics.size(), nics.data()};
        return fabtopo_cxx::offer(rig.rig.topology(), fabtopo_cxx::Location::host(0),
                                  fabtopo_cxx::detail::view_of(&holders));
    };
    const auto pairs = fabtopo_cxx::pair_offers(offer_at(0), offer_at(81 * gibibyte));
    ASSERT_EQ(pairs.size(), 2U);
    for (const fabtopo_pair& pair : pairs) {
        EXPECT_NE(registration.region_for(rig.nic(pair.local), 0), nullptr);
        EXPECT_NE(registration.region_for(rig.nic(pair.remote), 81 * gibibyte), nullptr);
    }
}

TEST_IN_CHILD(Pool, AnEfaThatHasNoRoomForALargePoolMayBeFullOfOthers) {
    const PoolRig rig("e1", "", ENOMEM);
    EXPECT_THAT(error_of([&] { static_cast<void>(rig.registered(rig.host_pool(60 * gibibyte))); }),
                HasSubstr("count its other large regions"));
}

TEST_IN_CHILD(Pool, ThePartOfARailThatFailsGoesToTheOthers) {
    if (page_size() != 4096) GTEST_SKIP() << "the sizes here are for pages of 4 KiB";
    PoolRig rig("e1");
    const Buffer pool = rig.host_pool(240 * gibibyte);
    rig.options.cut = FABTOPO_CUT_AT_LIMITS;
    rig.options.best_effort = 1;
    const Registration registration = rig.registered(pool);
    EXPECT_EQ(regions_text(registration, gibibyte), "e0:0-80 e2:80-160 e3:160-240");
    EXPECT_EQ(registration.failures().size(), 1U);
    EXPECT_EQ(fake::adjust("region", 0), 3);
    rig.options = {};
    EXPECT_THAT(error_of([&] { static_cast<void>(rig.registered(pool)); }),
                HasSubstr("so use huge pages or set fabtopo_mr_options.cut"));
}

TEST(PoolLayout, EveryByteHasARailAndNoRailExceedsALimitThatCanBeMet) {
    std::mt19937_64 random(1);  // NOLINT(cert-msc32-c,cert-msc51-cpp): the cases must repeat
    for (int round = 0; round < 300; ++round) {
        const std::size_t rails = 1 + random() % 8;
        const std::size_t length = 1 + random() % 100'000;
        const std::size_t longest = 1 + random() % 30'000;
        PoolLayout layout{random() % 1000, 16, 1 + random() % 100'000, {{{0, length}, {}}}};
        for (NicId nic = 0; nic < rails; ++nic) layout.parts[0].holders.push_back(nic);
        layout.spread();
        std::vector<bool> covered(length);
        for (NicId nic = 0; nic < rails; ++nic) {
            std::size_t held = 0;
            for (const Extent& region : layout.regions_of(layout.held_by(nic), longest)) {
                ASSERT_TRUE(region.length > 0 && region.length <= longest) << round;
                ASSERT_LE(region.end(), length) << round;
                std::fill_n(covered.begin() + static_cast<long>(region.offset), region.length,
                            true);
                held += region.length;
            }
            // Cuts move to the borders of pages.
            EXPECT_LE(held, std::max(layout.bytes_per_nic, length / rails) + 2 * std::size_t{17})
                << round;
        }
        EXPECT_EQ(std::count(covered.begin(), covered.end(), false), 0) << round;
    }
}

TEST(PoolLayout, ARailReturnsToItsOwnNodesPartAndABackupTakesAll) {
    PoolLayout layout{.parts = {{{0, 10}, {0}, {0}}, {{10, 20}, {1}, {1}}}};
    layout.drop(1);
    layout.add(1);
    layout.add(2);
    EXPECT_THAT(layout.held_by(1), ElementsAre(Extent{10, 20}));
    EXPECT_THAT(layout.regions_of(layout.held_by(2), unlimited_bytes), ElementsAre(Extent{0, 30}));
}

TEST(PoolLayout, AnotherNodesRailTakesOverAPart) {
    PoolLayout layout{.parts = {{{0, 10}, {0}, {0}}, {{10, 20}, {1, 2}, {1}}}};
    EXPECT_THAT(layout.add(0), ElementsAre(Extent{10, 20}));
    EXPECT_THAT(layout.add(0), ElementsAre());
    layout.drop(0);
    EXPECT_THAT(layout.add(2), ElementsAre(Extent{0, 10}, Extent{10, 20}));
    layout.bytes_per_nic = 25;
    EXPECT_THAT(layout.add(1), ElementsAre());
}

TEST(HostPool, TheSmallestPageOfTheRangesMappingsCounts) {
    const auto page_of = [](std::uintptr_t address, std::size_t length) {
        std::istringstream smaps(
            "40000000-80000000 rw-s 00000000 00:0f 1 /anon_hugepage (deleted)\n"
            "KernelPageSize: 1048576 kB\nAnonHugePages: 0 kB\n"
            "80000000-c0000000 rw-s 00000000 00:0f 2 /dev/hugepages/a-b\nKernelPageSize: 2048 kB\n"
            "c0000000-d0000000 rw-p 00000000 00:00 0\nKernelPageSize: 4 kB\n"
            "AnonHugePages: 262144 kB\n");
        return smallest_page_size(smaps, address, length);
    };
    EXPECT_EQ(page_of(gibibyte, gibibyte), gibibyte);
    EXPECT_EQ(page_of(gibibyte, gibibyte + 1), 2 * mebibyte);
    EXPECT_EQ(page_of(2 * gibibyte, gibibyte + 1), page_size());
    EXPECT_EQ(page_of(8 * gibibyte, 1), page_size());
}

TEST(HostPool, NodesAreFoundByBlocksAndInterleavingShows) {
    const auto parts = [](std::size_t run, std::uint32_t nodes) {
        std::string text;
        for (const auto& [extent, found] :
             numa_extents(1024 * gibibyte, 512 * gibibyte, [&](std::uintptr_t address) {
                 return NodeSet{
                     static_cast<std::uint32_t>((address - 1024 * gibibyte) / run % nodes)};
             })) {
            text += std::to_string(extent.end() / gibibyte) + ":";
            for (const std::uint32_t node : found) text += std::to_string(node);
            text += " ";
        }
        return text;
    };
    EXPECT_EQ(parts(256 * gibibyte, 2), "256:0 512:1 ");
    EXPECT_EQ(parts(301 * gibibyte, 2), "300:0 302:01 512:1 ");
    EXPECT_EQ(parts(page_size(), 4), "512:0123 ");
    EXPECT_EQ(parts(2 * mebibyte, 2), "512:01 ");
}

}  // namespace
}  // namespace ft::test

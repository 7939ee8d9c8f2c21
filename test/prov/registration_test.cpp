// What reaches the core when a program registers memory.
#include <array>
#include <cstring>

#include <gmock/gmock.h>
#include <rdma/fi_errno.h>

#include "test/prov/layered.hpp"
#include "test/support/process.hpp"
#include "topo/base/mr_abi.hpp"

namespace ft::test {
namespace {

using fake::Kind;
using fake::Owner;
using testing::HasSubstr;

constexpr std::uint64_t access = FI_REMOTE_WRITE | FI_SEND;
constexpr std::uint64_t key = 77;

int closing(int status, fid_mr* const& mr) { return status == 0 ? fi_close(&mr->fid) : status; }

int by_reg(const OpenDomain& open, const void* address, std::size_t length,
           std::uint64_t flags = 0) {
    fid_mr* mr = nullptr;
    int context = 0;
    const int status =
        fi_mr_reg(open.domain.get(), address, length, access, 0, key, flags, &mr, &context);
    EXPECT_TRUE(status != 0 || mr->fid.context == &context);
    return closing(status, mr);
}

int by_regv(const OpenDomain& open, const std::vector<iovec>& ranges) {
    fid_mr* mr = nullptr;
    return closing(fi_mr_regv(open.domain.get(), ranges.data(), ranges.size(), access, 0, key, 0,
                              &mr, nullptr),
                   mr);
}

/// As a program has it whose headers are newer than ours, or whose stack goes on behind it.
struct LongAttr {
    fi_mr_attr attr{};
    std::array<char, 64> behind{};
};

int by_regattr(const OpenDomain& open, iovec range, LongAttr given = {}, std::uint64_t flags = 0) {
    if (given.attr.mr_iov == nullptr) given.attr.mr_iov = &range;
    given.attr.iov_count = 1;
    given.attr.access = access;
    given.attr.requested_key = key;
    const LongAttr before = given;
    fid_mr* mr = nullptr;
    const int status = fi_mr_regattr(open.domain.get(), &given.attr, flags, &mr);
    EXPECT_EQ(given.attr.iface, before.attr.iface) << "the caller's struct was written to";
    return closing(status, mr);
}

LongAttr on_device(fi_hmem_iface iface, std::uint64_t device) {
    LongAttr given;
    given.attr.iface = iface;
    given.attr.device.reserved = device;
    return given;
}

void expect_last(fi_hmem_iface iface, std::uint64_t device, const void* address) {
    const fake::Registration seen = fake::registrations().back();
    EXPECT_EQ(seen.iface, iface);
    EXPECT_EQ(seen.device, device);
    EXPECT_EQ(seen.address, reinterpret_cast<std::uintptr_t>(address));
    EXPECT_EQ(seen.access, access);
    EXPECT_EQ(seen.key, key);
}

TEST_P(LayeredEachWay, EachCallFillsInTheInterfaceAndTheDevice) {
    const Hints hints = go_through(GetParam());
    const std::string log = log_of_child([&] {
        const OpenDomain open(hints);
        char* const cuda = device_memory(Owner::cuda, 2);
        ASSERT_EQ(by_reg(open, cuda + 8, length - 8, FI_HMEM_DEVICE_ONLY), 0);
        expect_last(FI_HMEM_CUDA, 2, cuda + 8);
        EXPECT_EQ(fake::registrations().back().length, length - 8);
        // With newer headers the program asks for an API that has dma-bufs, and gets that way.
        EXPECT_EQ(fake::registrations().back().flags & ~mr_dmabuf_flag, FI_HMEM_DEVICE_ONLY);
        EXPECT_EQ(fake::registrations().back().context, 2);
        EXPECT_TRUE(fake::context_stack().empty());

        ASSERT_EQ(by_regv(open, {{cuda, 16}, {nullptr, 0}, {cuda + 64, 16}}), 0);
        expect_last(FI_HMEM_CUDA, 2, cuda);
        ASSERT_EQ(by_regattr(open, {cuda, length}, on_device(FI_HMEM_SYSTEM, ~0ULL)), 0);
        expect_last(FI_HMEM_CUDA, 2, cuda);

        char* const rocm = device_memory(Owner::rocm, 0);
        ASSERT_EQ(by_reg(open, rocm, length), 0);
        expect_last(FI_HMEM_ROCR, 0, rocm);
        char* const managed = device_memory(Owner::cuda, 1, Kind::managed);
        ASSERT_EQ(by_reg(open, managed, length), 0);
        expect_last(FI_HMEM_CUDA, 1, managed);

        // Managed memory is first tried as the host's, to see whether the kernel can pin it.
        EXPECT_EQ(fake::registrations().size(), 6U);
        EXPECT_EQ(fake::adjust("region", 0), 0);
    });
    EXPECT_THAT(log, testing::Not(HasSubstr("_fabtopo:")));
}

TEST_P(LayeredEachWay, WhatTheCallerSetAndHostMemoryPassUnchanged) {
    const Hints hints = go_through(GetParam());
    log_of_child([&] {
        const OpenDomain open(hints);
        char* const cuda = device_memory(Owner::cuda, 2);
        ASSERT_EQ(by_regattr(open, {cuda, length}, on_device(FI_HMEM_ZE, 5)), 0);
        expect_last(FI_HMEM_ZE, 5, cuda);

        std::vector<char> host(length);
        char* const pinned = device_memory(Owner::cuda, 0, Kind::pinned);
        char* const unmapped = fake::reserve(length);
        for (char* const address : {host.data(), pinned, unmapped}) {
            ASSERT_EQ(by_reg(open, address, length), 0);
            expect_last(FI_HMEM_SYSTEM, 0, address);
        }
        ASSERT_EQ(by_reg(open, nullptr, SIZE_MAX), 0);  // all of memory
        ASSERT_EQ(by_reg(open, host.data(), 0), 0);
        EXPECT_EQ(fake::registrations().size(), 6U);
    });
}

TEST_P(LayeredEachWay, RangesThatNoOneDeviceOwnsAreRefused) {
    const Hints hints = go_through(GetParam());
    const std::string log = log_of_child([&] {
        const OpenDomain open(hints);
        char* const first = device_memory(Owner::cuda, 0);
        char host = 0;
        EXPECT_EQ(by_reg(open, first, length + 1), -FI_EFAULT);
        EXPECT_EQ(by_regv(open, {{first, 1}, {device_memory(Owner::cuda, 1), 1}}), -FI_EINVAL);
        EXPECT_EQ(by_regv(open, {{&host, 1}, {first, 1}}), -FI_EINVAL);
        EXPECT_EQ(by_reg(open, device_memory(Owner::cuda, 3), length), -FI_ENODEV);
        EXPECT_TRUE(fake::registrations().empty());
    });
    EXPECT_THAT(log, HasSubstr("run past the device memory"));
    EXPECT_THAT(log, HasSubstr("not all of one device"));
}

TEST_P(LayeredEachWay, WithoutHmemTheRealTcpIsSparedDevicePointers) {
    Hints hints = go_through(GetParam(), "tcp;ofi_rxm");
    hints.caps &= ~FI_HMEM;
    hints.domain = "lo";
    const std::string log = log_of_child([&] {
        const OpenDomain open(hints);
        char* const cuda = device_memory(Owner::cuda, 0);
        EXPECT_EQ(by_reg(open, cuda, length), -FI_EOPNOTSUPP);
        EXPECT_EQ(by_regv(open, {{cuda, length}}), -FI_EOPNOTSUPP);
        EXPECT_EQ(by_regattr(open, {cuda, length}, on_device(FI_HMEM_CUDA, 0)), -FI_EOPNOTSUPP);
        std::vector<char> host(length);
        EXPECT_EQ(by_reg(open, host.data(), length), 0);
        EXPECT_EQ(by_regattr(open, {host.data(), length}), 0);
        EXPECT_EQ(by_reg(open, device_memory(Owner::cuda, 0, Kind::managed), length), 0);
    });
    EXPECT_THAT(log, HasSubstr("on domain lo of tcp;ofi_rxm"));
    EXPECT_THAT(log, HasSubstr("it is device memory, and the domain lacks FI_HMEM"));
}

TEST_P(LayeredEachWay, TheCoresFailureComesBack) {
    set_machine("efa", "built_without");
    const Hints hints = go_through(GetParam());
    log_of_child([&] {
        EXPECT_EQ(by_reg(OpenDomain(hints), device_memory(Owner::cuda, 0), length), -FI_ENOSYS);
        EXPECT_TRUE(fake::context_stack().empty());
    });
}

TEST_P(LayeredEachWay, ADmabufIsTheOnlyTryAndKeepsTheProgramsRequest) {
    if (fi_version() < FI_VERSION(1, 20)) GTEST_SKIP() << "dma-bufs need libfabric 1.20";
    set_machine("efa", "needs_dmabuf");
    Hints hints = go_through(GetParam());
    hints.api = FI_VERSION(1, 20);
    log_of_child([&] {
        const OpenDomain open(hints);
        char* const cuda = device_memory(Owner::cuda, 2);
        const std::size_t descriptors = open_descriptors();
        ASSERT_EQ(by_reg(open, cuda + 8, length - 8), 0);
        expect_last(FI_HMEM_CUDA, 2, cuda + 8);
        EXPECT_TRUE(fake::registrations().back().dmabuf);
        EXPECT_EQ(fake::registrations().size(), 1U);
        EXPECT_EQ(open_descriptors(), descriptors);
        EXPECT_EQ(by_regv(open, {{cuda, 16}, {cuda + 64, 16}}), -FI_EFAULT);
    });
}

TEST_P(LayeredEachWay, OpxKeepsItsDmabufUntilTheProgramClosesTheRegion) {
    if (fi_version() < FI_VERSION(1, 20)) GTEST_SKIP() << "dma-bufs need libfabric 1.20";
    set_machine("opx", "needs_dmabuf");
    Hints hints = go_through(GetParam(), "opx");
    hints.api = FI_VERSION(1, 20);
    log_of_child([&] {
        const OpenDomain open(hints);
        char* const cuda = device_memory(Owner::cuda, 0);
        const std::size_t descriptors = open_descriptors();
        fid_mr* mr = nullptr;
        ASSERT_EQ(fi_mr_reg(open.domain.get(), cuda, length, access, 0, key, 0, &mr, nullptr), 0);
        EXPECT_EQ(open_descriptors(), descriptors + 1);
        EXPECT_EQ(fi_close(&mr->fid), 0);
        EXPECT_EQ(open_descriptors(), descriptors);
    });
}

TEST_P(LayeredEachWay, WithoutATopologyAllPassesThrough) {
    Hints hints = go_through(GetParam());
    hints.caps |= FI_HMEM;
    env.set("FI_OFI_FABTOPO_INPUT", scratch.write("bad.xml", "<system"));
    const std::string log = log_of_child([&] {
        char* const cuda = device_memory(Owner::cuda, 1);
        ASSERT_EQ(by_reg(OpenDomain(hints), cuda, length), 0);
        expect_last(FI_HMEM_SYSTEM, 0, cuda);
    });
    EXPECT_THAT(log, testing::ContainsRegex("all calls pass through: [^\n]*bad.xml"));
}

TEST_F(Layered, TheHookKeepsTheNameThatTheProgramAsksFor) {
    Hints hints = go_through(Through::hook);
    hints.provider = "efa";
    log_of_child([&] {
        const OpenDomain open(hints);
        EXPECT_STREQ(open.info->fabric_attr->prov_name, "efa");
        char* const cuda = device_memory(Owner::cuda, 1);
        ASSERT_EQ(by_reg(open, cuda, length), 0);
        expect_last(FI_HMEM_CUDA, 1, cuda);
    });
}

TEST_F(Layered, ADmabufIsToldByItsAddress) {
    const Hints hints = go_through(Through::provider);
    log_of_child([&] {
        constexpr std::uint64_t dmabuf_flag = 1ULL << 40U;
        const OpenDomain open(hints);
        char* const cuda = device_memory(Owner::cuda, 1);
        const auto base = reinterpret_cast<std::uintptr_t>(cuda);
        const auto descriptor = static_cast<std::uint64_t>(fake::open_dmabuf({base, length}));
        const std::array<std::uint64_t, 4> dmabuf{descriptor, 64, length - 64, base};
        LongAttr given;
        given.attr.mr_iov = reinterpret_cast<const iovec*>(dmabuf.data());
        ASSERT_EQ(by_regattr(open, {}, given, dmabuf_flag), 0);
        expect_last(FI_HMEM_CUDA, 1, cuda + 64);
    });
}

TEST_F(Layered, AsMuchOfTheStructIsCopiedAsTheProgramsApiHas) {
    set_machine("efa", "wide_attr");
    Hints hints = go_through(Through::provider);
    // The struct's size in each API, from libfabric's headers.
    const std::map<std::uint32_t, std::size_t> sizes{{FI_VERSION(1, 17), 80},
                                                     {FI_VERSION(1, 19), 88},
                                                     {FI_VERSION(1, 22), 96},
                                                     {FI_VERSION(2, 0), 112}};
    log_of_child([&] {
        char* const cuda = device_memory(Owner::cuda, 0);
        for (const auto& [api, size] : sizes) {
            if (api > fi_version()) break;
            hints.api = api;
            const OpenDomain open(hints);
            for (std::size_t offset = 80; offset < 112; offset += 8) {
                LongAttr given;
                reinterpret_cast<char*>(&given)[offset] = 1;
                ASSERT_EQ(by_regattr(open, {cuda, length}, given), 0);
                EXPECT_EQ(fake::registrations().back().tail_is_zero, offset >= size) << api;
            }
        }
    });
}

}  // namespace
}  // namespace ft::test

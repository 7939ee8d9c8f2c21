#include <linux/filter.h>
#include <linux/seccomp.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/syscall.h>

#include <fstream>

#include <fmt/format.h>

#include "test/hmem/rig.hpp"
#include "test/support/allocations.hpp"
#include "topo/base/library.hpp"

namespace ft::test {
namespace {

using fake::allocate;
using fake::Kind;
using fake::Owner;

Rig two_vendors(const std::string& more = "") {
    const Machine machine =
        machine_with({{"11:00.0"}, {"22:00.0"}, {"33:00.0", amd_gpu}, {"44:00.0", amd_gpu}});
    return {machine, fake_gpus(machine) + more};
}

TEST_IN_CHILD(Lookup, NvidiaAndAmdBothAtOrdinal0GetTheirOwnInterface) {
    const Rig rig = two_vendors();
    Rig::start({"cuda", "hip6"});
    EXPECT_EQ(rig.describe(allocate(Owner::cuda, Kind::device, 0, 64)),
              "device iface=1 device=0 0000:11:00.0/0 e0");
    EXPECT_EQ(rig.describe(allocate(Owner::rocm, Kind::device, 0, 64)),
              "device iface=2 device=0 0000:33:00.0/0 e2");
}

TEST_IN_CHILD(Lookup, ItFillsTheWholeDeviceUnionAndLeavesTheRestOfTheAttr) {
    const Rig rig = two_vendors("hip order=1");
    Rig::start({"hip6"});
    char* const memory = allocate(Owner::rocm, Kind::device, 1, 64);
    fi_mr_attr attr{};
    attr.access = FI_SEND;
    attr.device.reserved = ~std::uint64_t{0};
    fabtopo_buffer buffer{};
    EXPECT_EQ(fabtopo_lookup(rig.topology().get(), memory, 8, &buffer, &attr), -FI_EINVAL)
        << "its size is not set";
    buffer.size = sizeof buffer;
    ASSERT_EQ(fabtopo_lookup(rig.topology().get(), memory + 8, 56, &buffer, &attr), 0);
    EXPECT_EQ(attr.iface, FI_HMEM_ROCR);
    EXPECT_EQ(attr.device.reserved, 1U) << "libfabric counts HSA's GPUs, and HIP's ordinal is 0";
    EXPECT_EQ(attr.iov_count, 1U);
    EXPECT_EQ(attr.mr_iov->iov_base, memory + 8);
    EXPECT_EQ(attr.mr_iov->iov_len, 56U);
    EXPECT_EQ(attr.access, FI_SEND);
    EXPECT_EQ(buffer.numa, 0);
}

TEST_IN_CHILD(Lookup, AnAllocationsIdChangesOnceAnyOfItIsFreed) {
    const Rig rig = two_vendors();
    Rig::start({"cuda"});
    char* const range = fake::reserve(3 * mebibyte);
    for (std::size_t piece = 0; piece < 3; ++piece)
        allocate(Owner::cuda, Kind::vmm, 0, mebibyte, range + piece * mebibyte);
    const Buffer buffer = rig.lookup(range, 3 * mebibyte);
    std::uint64_t first = 0;
    std::uint64_t later = 1;
    ASSERT_EQ(fabtopo_allocation_id(&buffer, &first), 0);
    ASSERT_EQ(fabtopo_allocation_id(&buffer, &later), 0);
    EXPECT_EQ(later, first);
    fake::release(range + mebibyte);
    EXPECT_EQ(fabtopo_allocation_id(&buffer, &later), -FI_EFAULT);
    allocate(Owner::cuda, Kind::vmm, 0, mebibyte, range + mebibyte);
    ASSERT_EQ(fabtopo_allocation_id(&buffer, &later), 0);
    EXPECT_NE(later, first);
    const Buffer host = rig.lookup(&first);
    EXPECT_EQ(fabtopo_allocation_id(&host, &later), -FI_ENODATA);
}

TEST_IN_CHILD(Lookup, CudaTellsItsKindsApart) {
    const Rig rig = two_vendors();
    Rig::start({"cuda"});
    const auto kind = [&](Kind made) {
        return rig.describe(allocate(Owner::cuda, made, 1, 4096), 4096);
    };
    EXPECT_EQ(kind(Kind::pool), "device iface=1 device=1 0000:22:00.0/0 e1");
    EXPECT_EQ(kind(Kind::managed), "managed iface=1 device=1 0000:22:00.0/0 e1");
    EXPECT_EQ(kind(Kind::vmm), "vmm iface=1 device=1 0000:22:00.0/0 e1");
    EXPECT_EQ(kind(Kind::pinned), "pinned");
    EXPECT_EQ(kind(Kind::host_vmm), "pinned");
    EXPECT_EQ(kind(Kind::unmapped_host_vmm), "vmm iface=1 device=-1 ?/? e0 e1 e2 e3");
    EXPECT_EQ(kind(Kind::invisible_vmm), "vmm iface=1 device=-1 ?/? e0 e1 e2 e3");
    EXPECT_EQ(fake::adjust("handle", 0), 0);
    EXPECT_EQ(fake::adjust("context", 0), 0);
    EXPECT_TRUE(fake::context_stack().empty());
}

TEST(Lookup, MemoryType1IsDeviceInHip5AndHostFromHip6) {
    for (const auto& release : {std::pair("hip5", "50731921"), std::pair("hip6", "60342134"),
                                std::pair("hip7", "70051831")}) {
        in_child([&] {
            SCOPED_TRACE(release.first);
            const Rig rig = two_vendors(fmt::format("hip version={}", release.second));
            Rig::start({release.first});
            const auto kind = [&](Kind made) {
                return rig.describe(allocate(Owner::rocm, made, 1, 4096), 4096);
            };
            EXPECT_EQ(kind(Kind::device), "device iface=2 device=1 0000:44:00.0/0 e3");
            EXPECT_EQ(kind(Kind::managed), "managed iface=2 device=1 0000:44:00.0/0 e3");
            EXPECT_EQ(kind(Kind::pinned), "pinned");
            EXPECT_EQ(kind(Kind::locked), "pinned");
            const char host = 0;
            EXPECT_EQ(rig.describe(&host), "host");
            const auto hip = Library::loaded(
                std::array{"libamdhip64.so.5", "libamdhip64.so.6", "libamdhip64.so.7"});
            EXPECT_EQ(hip->need(Symbol<int()>{"hipGetLastError"})(), 0);
        });
    }
}

TEST(Lookup, RocmsVmmIsItsOwnersAndEndsWithItsPiece) {
    for (const auto& release : {std::pair("hip6", "60342134"), std::pair("hsa", "60342134"),
                                std::pair("hip7", "70051831"), std::pair("hsa", "70051831")}) {
        in_child([&] {
            SCOPED_TRACE(fmt::format("{} {}", release.first, release.second));
            const Rig rig = two_vendors(fmt::format("hip version={}", release.second));
            Rig::start({release.first});
            for (const Kind kind : {Kind::vmm, Kind::imported_vmm}) {
                const char* const middle = allocate(Owner::rocm, kind, 1, 2 * mebibyte) + mebibyte;
                const bool keeps_owner = kind == Kind::vmm || *release.second == '6';
                EXPECT_EQ(rig.describe(middle, mebibyte),
                          keeps_owner ? "vmm iface=2 device=1 0000:44:00.0/0 e3"
                                      : "vmm iface=2 device=-1 ?/? e0 e1 e2 e3");
                EXPECT_THAT(rig.describe(middle, mebibyte + 1), HasSubstr("run past the vmm"));
            }
            // The nearest piece at a round address is not always the one that is asked about.
            char* range = fake::reserve(8 * mebibyte);
            range += 2 * mebibyte - reinterpret_cast<std::uintptr_t>(range) % (2 * mebibyte);
            allocate(Owner::rocm, Kind::vmm, 0, 4096, range);
            allocate(Owner::rocm, Kind::vmm, 1, mebibyte, range + 4096);
            EXPECT_THAT(rig.describe(range + 8192, mebibyte - 4096), HasSubstr("0000:44:00.0"));
            EXPECT_EQ(rig.describe(allocate(Owner::rocm, Kind::imported_vmm, -1, mebibyte)),
                      "vmm iface=2 device=-1 ?/? e0 e1 e2 e3")
                << "its GPU is hidden";
            EXPECT_THAT(rig.describe(allocate(Owner::rocm, Kind::reserved, 1, mebibyte) + 5),
                        HasSubstr("where no memory is mapped"));
            EXPECT_EQ(fake::adjust("handle", 0), 0);
        });
    }
}

TEST_IN_CHILD(Lookup, ACopyOfARuntimeIsAskedThoughAnUnusableOneHasItsName) {
    const Rig rig = two_vendors();
    load_fake("ancient/libcuda.so.1");
    EXPECT_EQ(rig.describe(&rig), "host");
    Rig::start({"cuda"});
    EXPECT_EQ(rig.describe(allocate(Owner::cuda, Kind::device, 1, 64)),
              "device iface=1 device=1 0000:22:00.0/0 e1");
}

TEST_IN_CHILD(Lookup, HostMemoryThatHipClaimsUnderXnackIsPlainHostMemory) {
    const Rig rig = two_vendors("hip xnack");
    Rig::start({"hip6"});
    const char host = 0;
    EXPECT_EQ(rig.describe(&host), "host");
}

TEST_IN_CHILD(Lookup, HsaNamesTheOwnerOfWhatHipDidNotAllocate) {
    const Rig rig = two_vendors("hip order=0");
    Rig::start({"hip6"});
    char* const foreign = allocate(Owner::rocm, Kind::device, 1, 64);
    EXPECT_EQ(rig.describe(foreign, 64), "device iface=2 device=1 0000:44:00.0/0 e3");
    EXPECT_THAT(rig.describe(foreign, 65), HasSubstr("run past"));
    EXPECT_EQ(rig.describe(allocate(Owner::rocm, Kind::pinned, 1, 64)), "pinned");
}

TEST_IN_CHILD(Lookup, ImportedMemoryBelongsToItsOwnerAndNotToTheImporter) {
    const Rig rig = two_vendors("hip imported");
    Rig::start({"hip6"});
    EXPECT_EQ(rig.describe(allocate(Owner::rocm, Kind::device, 1, 64)),
              "device iface=2 device=1 0000:44:00.0/0 e3");
}

TEST_IN_CHILD(Lookup, HsaAloneKnowsItsMemoryAndThatOfAHiddenGpu) {
    const Rig rig = two_vendors();
    Rig::start({"hsa"});
    EXPECT_EQ(rig.describe(allocate(Owner::rocm, Kind::device, 1, 64)),
              "device iface=2 device=1 0000:44:00.0/0 e3");
    EXPECT_EQ(rig.describe(allocate(Owner::rocm, Kind::pinned, 1, 64)), "pinned");
    EXPECT_EQ(rig.describe(allocate(Owner::rocm, Kind::locked, 1, 64), 64), "pinned");
    EXPECT_EQ(rig.describe(allocate(Owner::rocm, Kind::device, -1, 64)),
              "device iface=2 device=-1 ?/? e0 e1 e2 e3");
    EXPECT_FALSE(fake::is_started(fake::Library::hip));
}

TEST_IN_CHILD(Lookup, LevelZeroPutsTheDriverAboveBit16) {
    {
        const Rig rig(
            machine_with({{"11:00.0", intel_gpu}, {"22:00.0", intel_gpu}, {"33:00.0", intel_gpu}}),
            "ze pci=0:11:00.0; ze pci=0:22:00.0 driver=1; ze pci=0:33:00.0 driver=1 tile");
        Rig::start({"ze"});
        EXPECT_EQ(rig.describe(allocate(Owner::ze, Kind::device, 2, 64)),
                  "device iface=3 device=65537 0000:33:00.0/0 e2");
        EXPECT_EQ(rig.describe(allocate(Owner::ze, Kind::managed, 0, 64)),
                  "managed iface=3 device=0 0000:11:00.0/0 e0");
        EXPECT_EQ(rig.describe(allocate(Owner::ze, Kind::pinned, 0, 64)), "pinned");
        EXPECT_THAT(rig.describe(allocate(Owner::ze, Kind::device, 0, 64), 65),
                    HasSubstr("run past"));
    }
    EXPECT_EQ(fake::adjust("context", 0), 0);
}

TEST_IN_CHILD(Lookup, OnTrainiumTheAttachedEfaComesFirst) {
    const Machine machine =
        machine_with({{"11:00.0", trainium, 1, 3}, {"22:00.0", trainium, 1, 2}});
    const Rig rig(machine, fmt::format("neuron efa={}; neuron efa={}", machine.nics[1].pci->text(),
                                       machine.nics[4].pci->text()));
    Rig::start({"neuron"});
    char* const both = fake::reserve(8192);
    allocate(Owner::neuron, Kind::device, 0, 4096, both);
    allocate(Owner::neuron, Kind::device, 1, 4096, both + 4096);
    EXPECT_EQ(rig.describe(both, 4096), "device iface=4 device=-1 0000:11:00.0/? e1 e0 e2");
    EXPECT_EQ(rig.describe(both + 4096), "device iface=4 device=-1 0000:22:00.0/? e4 e3");
    EXPECT_THAT(rig.describe(both, 4097), HasSubstr("span several devices"));
    EXPECT_THAT(rig.describe(both + 4096, 4097), HasSubstr("run past"));
    EXPECT_EQ(describe(Buffer(rig.topology(), rig.topology().accelerators()[1], 7, both, 8)),
              "device iface=4 device=7 0000:22:00.0/0 e1 e3 e4");
    const std::size_t before = fake::calls();
    EXPECT_EQ(rig.describe(&before), "host");
    EXPECT_EQ(fake::calls(), before);
}

TEST_IN_CHILD(Lookup, GaudiMemoryIsNamedByTheCallerAndNeverTakenForTheHosts) {
    const Rig rig(machine_with({{"11:00.0", gaudi}, {"22:00.0"}, {"33:00.0"}}),
                  "cuda pci=0:22:00.0; cuda pci=0:33:00.0");
    Rig::start({"cuda"});
    const auto on = [&](std::size_t index, const void* address) {
        std::string text;
        const std::string error = error_of([&] {
            text = describe(
                Buffer(rig.topology(), rig.topology().accelerators()[index], 5, address, 8));
        });
        return text.empty() ? error : text;
    };
    const auto* const device_address = reinterpret_cast<void*>(0x1001'0000'0000'0000);
    EXPECT_THAT(rig.describe(device_address), HasSubstr("name the accelerator"));
    EXPECT_EQ(on(0, device_address), "device iface=5 device=5 0000:11:00.0/0 e0");
    const char* const cuda = allocate(Owner::cuda, Kind::device, 1, 64);
    EXPECT_EQ(on(2, cuda), "device iface=1 device=1 0000:33:00.0/0 e2");
    EXPECT_THAT(on(1, cuda), HasSubstr("is device memory that is not on 0000:22:00.0"));
    EXPECT_THAT(on(1, &cuda), HasSubstr("is host memory"));
}

TEST_IN_CHILD(Lookup, ARangeMustStayWithinOneOwnersMemory) {
    const Rig rig = two_vendors();
    Rig::start({"cuda", "hip6"});
    for (const Owner owner : {Owner::cuda, Owner::rocm}) {
        char* const plain = fake::reserve(8192);
        allocate(owner, Kind::device, 0, 4096, plain);
        allocate(owner, Kind::device, 0, 4096, plain + 4096);
        EXPECT_THAT(rig.describe(plain + 1, 4095), HasSubstr("device iface"));
        EXPECT_THAT(rig.describe(plain + 1, 4096), HasSubstr("error 14: the 4096 bytes"));

        // Two pieces on GPU 0, one on GPU 1, one on GPU 0, a hole, and one on GPU 0.
        char* const vmm = fake::reserve(6 * mebibyte);
        for (const unsigned piece : {0U, 1U, 2U, 3U, 5U})
            allocate(owner, Kind::vmm, piece == 2 ? 1 : 0, mebibyte, vmm + piece * mebibyte);
        EXPECT_THAT(rig.describe(vmm + 5, 2 * mebibyte - 5), HasSubstr("vmm iface"));
        EXPECT_THAT(rig.describe(vmm, 4 * mebibyte), HasSubstr("span several devices"));
        EXPECT_THAT(rig.describe(vmm + 3 * mebibyte, 3 * mebibyte),
                    HasSubstr("run past the vmm memory"));
        EXPECT_THAT(rig.describe(vmm + 4 * mebibyte), HasSubstr("error 14"));
        EXPECT_THAT(rig.describe(allocate(owner, Kind::pinned, 0, 4096), 4097),
                    HasSubstr("error 14"));
    }
}

TEST_IN_CHILD(Lookup, HostMemoryHasItsNodeAndMustBeMapped) {
    const Rig rig = two_vendors();
    Rig::start({"cuda"});
    const std::size_t page = getpagesize();
    auto* const pages = static_cast<char*>(
        mmap(nullptr, 4 * page, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
    pages[0] = 1;
    const Buffer buffer = rig.lookup(pages, 4 * page);
    EXPECT_EQ(buffer.accelerator, nullptr);
    EXPECT_EQ(buffer.rails->count, 4U);
    if (std::filesystem::exists("/sys/devices/system/node/node0") &&
        !std::filesystem::exists("/sys/devices/system/node/node1")) {
        EXPECT_EQ(buffer.numa, 0);
        EXPECT_EQ(rig.lookup(pages + page).numa, 0)
            << "the calling thread's, since nothing has touched that page";
    }
    allocate(Owner::cuda, Kind::locked, 0, page, pages);
    EXPECT_EQ(rig.describe(pages, page), "pinned");
    EXPECT_EQ(rig.describe(pages, 2 * page), "host");
    munmap(pages + 2 * page, page);
    EXPECT_THAT(rig.describe(pages + page, 3 * page), HasSubstr("error 14"));
    EXPECT_THAT(rig.describe(nullptr), HasSubstr("error 14"));
    EXPECT_THAT(rig.describe(pages, 0), HasSubstr("error 22"));
    EXPECT_THAT(rig.describe(pages, ~std::size_t{0}), HasSubstr("end of the address space"));
}

/// A readable mapping of page frames, which is how a driver maps a device's memory. The kernel
/// gives each process one for its clocks. Null if there is none.
const void* mapping_of_page_frames() {
    std::ifstream smaps("/proc/self/smaps");
    std::uintptr_t start = 0;
    for (std::string line; std::getline(smaps, line);) {
        if (line.find('-') < line.find(':')) start = std::stoull(line, nullptr, 16);
        if (line.starts_with("VmFlags: rd") && line.find(" pf") != std::string::npos)
            return reinterpret_cast<const void*>(start);
    }
    return nullptr;
}

TEST_IN_CHILD(Lookup, AReservedRangeIsRefusedAlsoWhereAContainerForbidsReadingMemory) {
    const Rig rig = two_vendors();
    const void* const frames = mapping_of_page_frames();
    if (frames == nullptr) GTEST_SKIP() << "this process has no mapping like a driver's";
    const void* const read_only = mmap(nullptr, 64, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    // Without the last call it is as on Linux before 5.14.
    for (const unsigned call :
         std::array<unsigned, 3>{SYS_get_mempolicy, SYS_process_vm_readv, SYS_madvise}) {
        std::array<sock_filter, 4> rules{
            {BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(seccomp_data, nr)),
             BPF_JUMP(BPF_JMP | BPF_JEQ, call, 0, 1), BPF_STMT(BPF_RET, SECCOMP_RET_ERRNO | EPERM),
             BPF_STMT(BPF_RET, SECCOMP_RET_ALLOW)}};
        const sock_fprog filter{rules.size(), rules.data()};
        if (prctl(PR_SET_NO_NEW_PRIVS, 1L, 0L, 0L, 0L) != 0 ||
            prctl(PR_SET_SECCOMP, long{SECCOMP_MODE_FILTER}, &filter) != 0)
            GTEST_SKIP() << "this kernel cannot filter system calls";
        EXPECT_EQ(rig.describe(&rig), "host");
        EXPECT_EQ(rig.describe(read_only), "host");
        EXPECT_THAT(rig.describe(fake::reserve(64)), HasSubstr("error 14"));
        if (call == SYS_madvise) break;
        EXPECT_THAT(rig.describe(frames), HasSubstr("error 14"));
    }
}

TEST_IN_CHILD(Lookup, BothEndsOfAHostRangeMustBeReadableNow) {
    const Rig rig = two_vendors();
    const std::size_t page = getpagesize();
    auto* const pages = static_cast<char*>(
        mmap(nullptr, 2 * page, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
    pages[page] = 1;
    EXPECT_EQ(rig.describe(pages + page - 1, 2), "host");
    mprotect(pages + page, page, PROT_NONE);
    EXPECT_EQ(rig.describe(pages, page), "host");
    EXPECT_THAT(rig.describe(pages + page - 1, 2), HasSubstr("error 14"));
    EXPECT_THAT(rig.describe(pages + page), HasSubstr("error 14"));
}

TEST_IN_CHILD(Lookup, ItLoadsAndStartsNoRuntime) {
    const Rig rig = two_vendors("ze pci=0:55:00.0");
    const char host = 0;
    const std::uint64_t loads = Library::generation();
    EXPECT_EQ(rig.describe(&host), "host");
    EXPECT_EQ(Library::generation(), loads);
    for (const char* const library :
         {"vendor/libcuda.so.1", "vendor/libamdhip64.so.6", "vendor/libze_loader.so.1"})
        load_fake(library);
    EXPECT_EQ(rig.describe(&host), "host");
    for (const auto library : {fake::Library::cuda, fake::Library::hsa, fake::Library::hip,
                               fake::Library::ze, fake::Library::nvml})
        EXPECT_FALSE(fake::is_started(library));
    Rig::start({"cuda"});
    EXPECT_THAT(rig.describe(allocate(Owner::cuda, Kind::device, 0, 64)), HasSubstr("iface=1"))
        << "it was started later";
}

TEST_IN_CHILD(Lookup, ADevicePointerCostsAFewCallsAndNoAllocation) {
    const Rig rig = two_vendors();
    Rig::start({"cuda", "hip6"});
    fake::context_stack().push_back(0);
    struct Case {
        Owner owner;
        Kind kind;
        std::size_t calls;
    };
    for (const auto& [owner, kind, calls] :
         {Case{Owner::cuda, Kind::device, 1}, Case{Owner::cuda, Kind::vmm, 5},
          Case{Owner::rocm, Kind::device, 3}}) {
        const char* const memory = allocate(owner, kind, 1, 64 * mebibyte);
        static_cast<void>(rig.lookup(memory));
        const std::size_t calls_before = fake::calls();
        const std::size_t allocations_before = allocations();
        EXPECT_NE(rig.lookup(memory + 7, 60 * mebibyte).accelerator, nullptr);
        EXPECT_EQ(allocations() - allocations_before, 0U);
        EXPECT_EQ(fake::calls() - calls_before, calls);
    }
}

TEST_IN_CHILD(Lookup, AnAddressThatIsReusedGetsItsNewOwner) {
    const Rig rig = two_vendors();
    Rig::start({"cuda", "hip6"});
    char* const memory = allocate(Owner::cuda, Kind::device, 0, 64);
    EXPECT_THAT(rig.describe(memory), HasSubstr("0000:11:00.0"));
    fake::release(memory);
    EXPECT_THAT(rig.describe(memory), HasSubstr("error 14"));
    allocate(Owner::rocm, Kind::device, 1, 64, memory);
    EXPECT_THAT(rig.describe(memory), HasSubstr("0000:44:00.0"));
}

TEST_IN_CHILD(Lookup, DeviceMemoryIsAllocatedCopiedAcrossVendorsAndFreed) {
    const Rig rig = two_vendors();
    Rig::start({"cuda", "hip6"});
    const fabtopo* const handle = rig.topology().get();
    std::array<void*, 2> memory{};
    const fabtopo_device& cuda = fabtopo_cxx::device(rig.topology(), FABTOPO_RUNTIME_CUDA, 1);
    EXPECT_EQ(fabtopo_alloc(handle, &cuda, std::size_t{1} << 40U, memory.data()), -FI_ENOMEM);
    ASSERT_EQ(fabtopo_alloc(handle, &cuda, 6, memory.data()), 0);
    ASSERT_EQ(fabtopo_alloc(handle, &fabtopo_cxx::device(rig.topology(), FABTOPO_RUNTIME_HIP, 1), 6,
                            &memory[1]),
              0);
    EXPECT_THAT(rig.describe(memory[1]), HasSubstr("0000:44:00.0"));
    std::array<char, 6> back{};
    EXPECT_EQ(fabtopo_copy(handle, memory[0], "hello", 6), 0);
    EXPECT_EQ(fabtopo_copy(handle, memory[1], memory[0], 6), 0);
    EXPECT_EQ(fabtopo_copy(handle, back.data(), memory[1], 6), 0);
    EXPECT_STREQ(back.data(), "hello");
    EXPECT_EQ(fabtopo_copy(handle, memory[0], "too long", 9), -FI_EFAULT);
    EXPECT_EQ(fabtopo_free(handle, back.data()), -FI_EINVAL);
    for (void* const address : memory) EXPECT_EQ(fabtopo_free(handle, address), 0);
    EXPECT_EQ(fake::adjust("context", 0), 0);
}

}  // namespace
}  // namespace ft::test

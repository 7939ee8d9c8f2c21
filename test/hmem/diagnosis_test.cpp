// What the message of a failed registration says.
#include <linux/capability.h>
#include <sys/resource.h>
#include <sys/syscall.h>

#include "test/hmem/register_bench.hpp"

namespace ft::test {
namespace {

TEST_IN_CHILD(Diagnosis, ALibfabricWithoutTheInterface) {
    const Bench bench("built_without");
    EXPECT_THAT(
        bench.failure(bench.memory(fake::Owner::rocm)),
        HasSubstr("built without FI_HMEM_ROCR, or could not load its runtime; use a libfabric "
                  "configured with --with-rocr"));
}

TEST_IN_CHILD(Diagnosis, ADomainWithoutHmemNeverSeesDeviceMemory) {
    const Bench bench;
    const Domains plain("efa", FI_RMA);
    EXPECT_THAT(error_of([&] {
                    Registration(bench.rig.topology(), bench.memory(fake::Owner::cuda), plain.all);
                }),
                HasSubstr("opened without FI_HMEM"));
    EXPECT_TRUE(fake::registrations().empty());
}

TEST_IN_CHILD(Diagnosis, TheMemlockLimit) {
    const Bench bench("", "", "fails=12");
    const rlimit limit{65536, 65536};
    ASSERT_EQ(setrlimit(RLIMIT_MEMLOCK, &limit), 0);
    // CAP_IPC_LOCK would lift the limit.
    __user_cap_header_struct header{_LINUX_CAPABILITY_VERSION_3, 0};
    const std::array<__user_cap_data_struct, _LINUX_CAPABILITY_U32S_3> none{};
    ASSERT_EQ(syscall(SYS_capset, &header, none.data()), 0);
    const Buffer buffer = bench.memory(fake::Owner::cuda, fake::Kind::pinned);
    EXPECT_THAT(error_of([&] { Registration(bench.rig.topology(), buffer, bench.domains.all[2]); }),
                HasSubstr("the memlock limit is 64 KiB for all regions together, and this one has "
                          "10 KiB; raise it: `ulimit -l"));
    Buffer on_four = buffer;
    on_four.rails = bench.memory(fake::Owner::cuda).rails;
    EXPECT_THAT(bench.failure(on_four),
                HasSubstr("takes the same memory, so this NIC is at fault"));
}

TEST_IN_CHILD(Diagnosis, NoPeerMemoryModuleAndManagedMemory) {
    Bench bench("needs_dmabuf", "quirks no_dmabuf");
    bench.domains.claim_dmabuf_api();
    Scratch root;
    const ScopedEnv fsroot("HWLOC_FSROOT", root.path());
    const Buffer buffer = bench.memory(fake::Owner::cuda);
    EXPECT_THAT(
        bench.failure(buffer),
        HasSubstr("modprobe efa_nv_peermem, or make dma-buf work (dma-buf: the export fails"));
    EXPECT_THAT(bench.failure(buffer, FABTOPO_DMABUF_NEVER),
                HasSubstr("(dma-buf: the policy is 'never')"));
    EXPECT_THAT(bench.failure(bench.memory(fake::Owner::cuda, fake::Kind::managed)),
                HasSubstr("it is managed memory"));
    root.write("sys/module/nvidia_peermem/version", "1");
    EXPECT_THAT(bench.failure(buffer), HasSubstr("modprobe efa_nv_peermem"));
    root.write("sys/module/efa_nv_peermem/version", "1");
    EXPECT_THAT(bench.failure(buffer), testing::Not(HasSubstr("modprobe")));
    EXPECT_THAT(bench.failure(bench.memory(fake::Owner::rocm)),
                HasSubstr("efa reaches AMD's memory only as a dma-buf (dma-buf: the export fails"));
}

TEST(Diagnosis, ThePeerMemoryModuleIsThatOfTheNetwork) {
    for (const std::string provider : {"verbs", "cxi"}) {
        in_child([&] {
            const Bench bench("needs_dmabuf", "quirks no_dmabuf", "", provider);
            const Scratch root;
            const ScopedEnv fsroot("HWLOC_FSROOT", root.path());
            const std::string message = error_of([&] {
                Registration(bench.rig.topology(), bench.memory(fake::Owner::cuda),
                             bench.domains.all[0]);
            });
            EXPECT_THAT(message, HasSubstr(provider == "verbs" ? "modprobe nvidia_peermem"
                                                               : "`fabtopo doctor` may say why"));
        });
    }
}

}  // namespace
}  // namespace ft::test

// The real command and libfabric, in namespaces and under filters like those of a sandbox.
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/syscall.h>

#include <array>

#include <gmock/gmock.h>

#include "test/support/process.hpp"
#include "test/support/runtimes.hpp"
#include "test/support/scratch.hpp"
#include "test/support/test_machine.hpp"
#include "topo/base/file.hpp"
#include "topo/load/live.hpp"

namespace ft::test {
namespace {

using testing::Contains;
using testing::ElementsAre;
using testing::HasSubstr;

/// As systemd's RestrictAddressFamilies does. Returns false if there is no seccomp.
bool forbid_netlink() {
    std::array<sock_filter, 6> rules{
        {BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(seccomp_data, nr)),
         BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_socket, 0, 3),
         BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(seccomp_data, args)),
         BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, AF_NETLINK, 0, 1),
         BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | EAFNOSUPPORT),
         BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW)}};
    const sock_fprog program{rules.size(), rules.data()};
    return prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0 &&
           prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &program) == 0;
}

TEST(Sandbox, WithoutNetlinkLoopbackIsNoRailUnlessItIsNamed) {
    const Scratch folder;
    const ScopedEnv only_ip("FI_PROVIDER", "tcp");
    in_child([&] {
        if (!forbid_netlink()) GTEST_SKIP() << "no seccomp";
        const Machine machine = discover_live(nullptr, folder.path(), Log()).machine;
        EXPECT_THAT(machine.warnings, Contains(HasSubstr("the IP addresses cannot be listed")));
        EXPECT_EQ(usable(make_plan(machine, {})), "");
        EXPECT_EQ(usable(make_plan(machine, {.include = NicPatterns("lo")})), "lo");
        EXPECT_THAT(list_folder(folder.path()), ElementsAre("fabtopo.lock"));
        EXPECT_THAT(run_fabtopo({"doctor", "--timeout", "60"}).out,
                    HasSubstr("[dropped] host: the IP addresses could not be listed"));
    });
}

TEST(Sandbox, WithSysHiddenTheDevicesAreUnknownAndDoctorFails) {
    if (run_program({"unshare", "-rm", "mount", "-t", "tmpfs", "none", "/sys"}).status != 0)
        GTEST_SKIP() << "no mount namespace can be made here";
    const Scratch folder;
    const ScopedEnv cache("FABTOPO_CACHE", folder.path());
    const auto hidden = [](const char* arguments) {
        return run_program({"unshare", "-rm", "sh", "-c", R"(mount -t tmpfs none /sys && "$0" $1)",
                            built_command, arguments});
    };
    const Outcome map = hidden("map");
    EXPECT_THAT(map.out, HasSubstr("Accelerators: unknown"));
    EXPECT_THAT(map.err, HasSubstr("/sys does not show"));
    EXPECT_THAT(list_folder(folder.path()), ElementsAre("fabtopo.lock"));
    const Outcome doctor = hidden("doctor --brief --timeout 60");
    EXPECT_EQ(doctor.status, 1);
    EXPECT_THAT(doctor.out, testing::StartsWith("problem [dropped]"));
}

}  // namespace
}  // namespace ft::test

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
#include "test/support/sys_tree.hpp"
#include "test/support/test_machine.hpp"
#include "topo/base/file.hpp"
#include "topo/formats/snapshot.hpp"
#include "topo/load/live.hpp"
#include "topo/system/fabric_domains.hpp"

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

TEST(AddressLabel, ItIsNoSecondRailAndNamesAnInterfaceThatHasNoOtherAddress) {
    if (run_program({"unshare", "-rn", "ip", "link", "add", "type", "veth"}).status != 0)
        GTEST_SKIP() << "no veth can be made in a network namespace here";
    const char* const script = R"sh(set -e
        for n in 0 1; do ip link add name r$n type veth peer name p$n; done
        for link in r0 r1 p0 p1; do
            echo 1 >/proc/sys/net/ipv6/conf/$link/disable_ipv6 || :
            ip link set dev $link up
        done
        ip address add 198.51.100.1/24 dev r0 label r0:1
        ip address add 192.0.2.1/24 dev r0
        ip address add 192.0.2.2/24 dev r0 label r0vip
        ip address add 203.0.113.1/24 dev r1 label r1:only
        for try in $(seq 100); do [ "$(ip link | grep -c 'state UP')" = 4 ] || sleep 0.1; done
        FI_PROVIDER=tcp "$0" capture --keep-identifiers)sh";
    const SysTree no_devices;
    const Outcome outcome = run_program({"unshare", "-rn", "sh", "-c", script, built_command});
    ASSERT_EQ(outcome.status, 0) << outcome.err;
    const Machine machine = read_snapshot(outcome.out);
    const Plan plan = make_plan(machine, {});
    ASSERT_EQ(usable(plan), "r0 r1:only");
    const Nic& first = machine.nics[plan.usable_nics()[0]];
    EXPECT_EQ(first.ip_subnet, "192.0.2.0/24");
    EXPECT_TRUE(is_device_of(first, Provider::tcp, "r0:1"));
    EXPECT_EQ(machine.nics[plan.usable_nics()[1]].netdev, "r1");
}

}  // namespace
}  // namespace ft::test

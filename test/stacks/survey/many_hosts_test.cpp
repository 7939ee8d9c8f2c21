// `fabtopo-mpi survey` under real Open MPI, which starts its daemons in the namespaces.
#include "test/stacks/survey/fixture.hpp"

namespace ft::test {
namespace {

/// `launch HOSTS ARGUMENTS...`. MPI has a network of its own, which the survey is told to leave
/// out.
const std::string with_mpi = R"(
    [[ -x $BUILD/fabtopo-mpi && $(mpirun --version 2>&1) == *'Open MPI'* ]] ||
        { echo "it needs Open MPI" >&2; exit 77; }
    printf '#!/bin/sh\nhost=$1; shift; exec on "$host" sh -c "$*"\n' >/run/bin/remote
    chmod +x /run/bin/remote
    add_management() {
        local number=0
        for host; do plug $host eth front 198.19.0.$((++number))/24; done
        await_links
    }
    launch() {
        on h0 mpirun --allow-run-as-root --bind-to none --host "$1" --mca plm_rsh_agent remote \
            --mca plm_rsh_no_tree_spawn 1 --mca pml ob1 --mca btl self,tcp --mca rtc ^hwloc \
            --mca btl_tcp_if_include eth --mca oob_tcp_if_include eth --mca mpi_yield_when_idle 1 \
            "${@:2}"
    }
)";

class ManyHosts : public OnSite {};

SITE_TEST(ManyHosts, OfSixteenOnlyTheMiscabledAndTheSlowOneAreNamed, with_mpi + R"(
    hosts=(h{0..15}); isolated_rails 2 30 "${hosts[@]}"; add_management "${hosts[@]}"
    printf -v list %s, "${hosts[@]}"
    move h5 rail0 s1; move h5 rail1 s0; shape h10 rail1 8; await_links
    status=0
    launch "${list%,}" fabtopo-mpi survey --exclude eth --json -o /run/found || status=$?
    echo $status
    on h10 fabtopo map --json --survey /run/found)") {
    EXPECT_THAT(findings(),
                ElementsAre("miscabled h5 rail0", "miscabled h5 rail1", "slow h10 rail1"));
    EXPECT_THAT(findings("warnings"), ElementsAre("under_calculated"));
    EXPECT_THAT(findings("unfinished"), IsEmpty());
    EXPECT_EQ(document()["wiring"], "isolated");
    EXPECT_EQ(document(1), 1);
    EXPECT_EQ(nic_in(2, "rail0")["evidence"], "survey");
    EXPECT_THAT(outcome.err, HasSubstr("24 of 24 pairs of hosts"));
}

/// Its rank stops when it starts the helper that would open its ports.
SITE_TEST(ManyHosts, AHostThatHangsIsNamedAndTheOthersFinish, with_mpi + R"(
    isolated_rails 1 30 h0 h1 h2; add_management h0 h1 h2
    { until [[ $(on h1 ss -Hlun) ]]; do sleep 0.05; done
      for pid in $(ip netns pids h1); do
          [[ $(</proc/$pid/comm) != *fabtopo-mpi ]] || kill -STOP $pid
      done; } 2>/dev/null &
    status=0
    launch h0:2,h1,h2 fabtopo-mpi survey --exclude eth --json --timeout 6 || status=$?
    echo $status)") {
    EXPECT_THAT(findings("unfinished"), ElementsAre("unfinished h1"));
    EXPECT_THAT(findings(), IsEmpty());
    EXPECT_EQ(document()["hosts"].size(), 3U);
    EXPECT_GT(document()["hosts"][2]["nics"][0]["gbps"], 0.02);
    EXPECT_EQ(document(1), 2);
}

}  // namespace
}  // namespace ft::test

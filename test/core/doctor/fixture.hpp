#pragma once

#include <set>

#include <fmt/format.h>
#include <gmock/gmock.h>

#include "core/doctor/diagnose.hpp"
#include "test/support/sys_tree.hpp"
#include "test/support/test_machine.hpp"
#include "topo/base/text.hpp"

namespace ft::test {

using doctor::Finding;
using doctor::Status;

/// A sound server: on each of two NUMA nodes a switch, and below each two GPUs and two NICs.
/// The GPUs are on buses 13, 14, 23 and 24, and n0 to n3 on 15, 16, 25 and 26.
class Doctor : public testing::Test {
protected:
    Doctor() { build(h100, Network::infiniband); }

    void build(const PciIdentity& gpu_identity, Network network) {
        MachineBuilder builder;
        Health facts{.virtual_machine = false,
                     .peer_memory = {"nvidia_peermem", "amdkfd"},
                     .rdma_dmabuf = true,
                     .pci_p2pdma = true,
                     .dmabuf_move_notify = true,
                     .libfabric_takes = {{Vendor::nvidia, true}, {Vendor::amd, true}},
                     .memlock_bytes = Health::unlimited,
                     .ipc_lock = false,
                     .imex_channels = 0};
        const auto add = [&](PciAddress address, std::optional<PciAddress> upstream) {
            facts.pci[address] = {upstream, {32000, 16}, {32000, 16}, PciControls(), "identity"};
            return address;
        };
        for (std::uint8_t side = 0; side < 2; ++side) {
            const auto bus = [&](int offset) {
                return static_cast<std::uint8_t>(0x10 * (side + 1) + offset);
            };
            const NodeId place =
                builder.pci_switch(builder.host_bridge(builder.numa_node(side)), bus(1), {});
            const PciAddress upstream = add({0, bus(1), 0, 0}, add({0, bus(0), 1, 0}, {}));
            for (std::uint8_t slot = 0; slot < 4; ++slot) {
                const PciAddress address =
                    add({0, bus(3 + slot), 0, 0}, add({0, bus(2), slot, 0}, upstream));
                const NodeId function =
                    builder.function(place, address, slot < 2 ? gpu_identity : connectx_ib, {});
                if (slot < 2) {
                    builder.accelerator(function);
                    facts.exports_dmabuf[address] = true;
                    continue;
                }
                const std::string name = fmt::format("n{}", facts.rdma.size());
                builder.nic(function, network, name, gbps(400)).state = PortState::up;
                facts.rdma.push_back({name, "uverbs" + name.substr(1), NodeAccess::granted});
            }
        }
        machine = builder.build();
        machine.health = facts;
    }

    Health& health() { return *machine.health; }
    PciHealth& pci(const char* address) {
        return health().pci.at(PciAddress::parse(address).value());
    }

    [[nodiscard]] Topology planned(const Machine& subject) const {
        Topology topology;
        topology.machine = subject;
        topology.plan = make_plan(subject, filters);
        return topology;
    }

    [[nodiscard]] std::vector<Finding> findings() const {
        const Topology good = planned(expected.value_or(Machine()));
        Topology subject = planned(machine);
        return doctor::diagnose(subject, {.skip = skipped, .expected = expected ? &good : nullptr});
    }

    /// "CHECK DEVICE" for each warning and problem.
    [[nodiscard]] std::string all_alarms() const {
        Names lines;
        for (const Finding& finding : findings()) {
            if (finding.diagnosis.status >= Status::warning)
                lines.push_back(finding.check + " " + finding.device.name);
        }
        return join(lines, ", ");
    }

    /// "STATUS DEVICE" for each finding of that check that is not ok. `said` has their words.
    std::string alarms(const std::string& check) {
        Names lines;
        said.clear();
        for (const Finding& finding : findings()) {
            if (finding.check != check) continue;
            const doctor::Diagnosis& diagnosis = finding.diagnosis;
            said += join({diagnosis.what, diagnosis.cost, diagnosis.mend}, "; ") + "\n";
            if (diagnosis.status == Status::ok) continue;
            EXPECT_FALSE(diagnosis.cost.empty() || diagnosis.mend.empty()) << diagnosis.what;
            lines.push_back(fmt::format("{} {}", name_of(diagnosis.status), finding.device.name));
        }
        return join(lines, ", ");
    }

    static std::string all_gpus(const std::string& status) {
        return fmt::format("{0} 0000:13:00.0, {0} 0000:14:00.0, {0} 0000:23:00.0, {0} 0000:24:00.0",
                           status);
    }

    Machine machine;
    std::optional<Machine> expected;
    std::set<std::string> skipped;
    Filters filters;
    std::string said;
};

}  // namespace ft::test

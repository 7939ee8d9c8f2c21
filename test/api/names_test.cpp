// An accelerator's name means the same to the C API and to the command.
#include <gmock/gmock.h>
#include <fabtopo/fabtopo.hpp>

#include "test/support/process.hpp"
#include "test/support/scratch.hpp"
#include "test/support/test_machine.hpp"
#include "topo/formats/snapshot.hpp"

namespace ft::test {
namespace {

class AcceleratorNames : public testing::Test {
protected:
    static std::string snapshot_of_two_gpus() {
        TestMachine box;
        box.numa(0).host_bridge().pci_switch().gpus(1).nics({.gbps = 400});
        box.numa(1).host_bridge().pci_switch().gpus(1).nics({.gbps = 400});
        Machine machine = box.machine();
        const PciAddress first = machine.accelerators[0].pci;
        const PciAddress second = machine.accelerators[1].pci;
        machine.driver_devices = {{first, 0, first, "GPU-0affffffffffffff"},
                                  {second, 0, second, "GPU-0a1b2c3d4e5f6071"}};
        return write_snapshot(machine, SnapshotForm::identified);
    }

    Scratch folder;
    const ScopedEnv input{"FABTOPO_INPUT", folder.write("two.json", snapshot_of_two_gpus())};
    const fabtopo_cxx::Topology topology;
    const fabtopo_accelerator* found = nullptr;
};

TEST_F(AcceleratorNames, EachFormNamesTheSameAcceleratorEverywhere) {
    const std::string address = topology.accelerators()[1].pci;
    for (const std::string& name : Names{address, address.substr(5), "#1", "GPU-0a1b2c3d4e5f6071",
                                         "gpu-0A1B2C3D4E5F6071", "GPU-0a1"}) {
        SCOPED_TRACE(name);
        EXPECT_EQ(topology.accelerator(name.c_str()).index, 1U);
        EXPECT_THAT(run_fabtopo({"run", "-n", "--gpu", name}).out,
                    testing::HasSubstr("accelerator: " + address));
        EXPECT_THAT(run_fabtopo({"explain", name}).out, testing::HasSubstr(address + " (#1) is"));
        const ScopedEnv pin("FABTOPO_PIN", name + "=n0");
        EXPECT_STREQ(fabtopo_cxx::Topology().rails(address.c_str())[0].name, "n0");
    }
}

TEST_F(AcceleratorNames, ANameOfNoneOrOfSeveralIsRefusedInTheSameWords) {
    for (const auto& [name, status] : {std::pair("ff:00.0", -FI_ENODEV),
                                       {"#2", -FI_ENODEV},
                                       {"GPU-0b", -FI_ENODEV},
                                       {"GPU-0a", -FI_EINVAL}}) {
        EXPECT_EQ(fabtopo_accelerator_by_name(topology.get(), name, &found), status) << name;
        EXPECT_THAT(run_fabtopo({"run", "-n", "--gpu", name}).err,
                    testing::HasSubstr(fabtopo_last_error()));
    }
}

TEST_F(AcceleratorNames, TheLibraryRefusesAPlainNumberAndOtherText) {
    for (const char* const name : {"1", "", "#", "#-1", "GPU-", "n0"})
        EXPECT_EQ(fabtopo_accelerator_by_name(topology.get(), name, &found), -FI_EINVAL) << name;
}

}  // namespace
}  // namespace ft::test

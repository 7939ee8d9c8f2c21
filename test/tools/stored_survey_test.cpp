// An open with a survey's file: on a recording through the command, and on a made-up live machine.
#include <sys/stat.h>

#include <gmock/gmock.h>
#include <nlohmann/json.hpp>

#include "core/surveyed.hpp"
#include "test/plan/surveyed_machine.hpp"
#include "test/support/process.hpp"
#include "test/support/sys_tree.hpp"
#include "test/support/test_machine.hpp"
#include "topo/formats/snapshot.hpp"
#include "topo/formats/survey_file.hpp"

namespace ft::test {
namespace {

using testing::HasSubstr;
using testing::Not;

Machine two_gpus_and_four_nics(Network network = Network::infiniband) {
    TestMachine box;
    box.numa(0).host_bridge().pci_switch().gpus(2).nics(
        {.count = 4, .gbps = 400, .network = network, .state = PortState::up});
    return box.machine();
}

/// n2 was dead, and n3 leads to storage.
class StoredSurvey : public testing::Test {
protected:
    StoredSurvey() {
        SurveyedMachine host(two_gpus_and_four_nics());
        host.measure({371, 368});
        host.entry(2).reached = Reached::nobody;
        host.entry(3).reached = Reached::other_network;
        host.survey.wiring = Wiring{.isolated = true};
        survey = scratch.write("site.jsonl", write_survey(host.survey));
        recording = scratch.write("here.json", write_snapshot(host.machine));
    }

    [[nodiscard]] Outcome run(Names words) const {
        words.insert(words.begin(), {"-i", recording, "--survey", survey, "--host", "here"});
        return run_fabtopo(words);
    }

    Scratch scratch;
    std::string survey;
    std::string recording;
};

TEST_F(StoredSurvey, TheMapAndExplainSayWhatWasMeasured) {
    const Outcome map = run({"map"});
    EXPECT_EQ(map.err, "");
    EXPECT_THAT(map.out,
                HasSubstr("Wiring:       isolated\nSurvey:       of here, 1970-01-01 00:00 UTC"));
    EXPECT_THAT(map.out, HasSubstr("371@"));
    EXPECT_THAT(map.out, HasSubstr("n2: in the survey it was dead"));
    EXPECT_THAT(run({"explain", "1"}).out, HasSubstr("371 Gb/s (measured: 368)"));
    const auto json = nlohmann::json::parse(run({"map", "--json"}).out);
    EXPECT_EQ(json["wiring"], "isolated");
    EXPECT_EQ(json["survey"]["host"], "here");
    EXPECT_EQ(json["accelerators"][0]["surveyed"], true);
    EXPECT_EQ(json["nics"][1]["measured_gbps"], 368);
    EXPECT_EQ(json["nics"][3]["measured_gbps"], nullptr);
    EXPECT_EQ(json["nics"][3]["role"], "side");
    EXPECT_EQ(json["nics"][3]["evidence"], "survey");
}

TEST_F(StoredSurvey, DoctorReportsTheDeadRailAndExpectsNoSideNicToBeOne) {
    const Outcome doctor = run({"doctor", "--expect", recording});
    EXPECT_EQ(doctor.status, 1);
    EXPECT_THAT(doctor.out, HasSubstr("in the survey it was dead"));
    EXPECT_THAT(doctor.out, Not(HasSubstr("n3")));
}

TEST_F(StoredSurvey, ARailWhoseOtherEndMayBeAtFaultIsPassedOverButFailsNoHealthCheck) {
    SurveyedMachine host(two_gpus_and_four_nics());
    host.entry(2).reached = Reached::nobody;
    host.entry(2).is_either_end = true;
    survey = scratch.write("site.jsonl", write_survey(host.survey));
    EXPECT_EQ(nlohmann::json::parse(run({"map", "--json"}).out)["nics"][2]["usable"], false);
    const Outcome doctor = run({"doctor", "--json"});
    EXPECT_EQ(doctor.status, 0) << doctor.out;
    EXPECT_THAT(doctor.out, HasSubstr("The cause may be on the other host"));
}

TEST_F(StoredSurvey, ARecordingThatNamesNoHostTakesOnlyTheWiring) {
    const ScopedEnv env("FABTOPO_SURVEY", survey);
    const Outcome map = run_fabtopo({"-i", recording});
    EXPECT_THAT(map.out, testing::AllOf(HasSubstr("4 of 4 NICs usable"), HasSubstr("isolated")));
    EXPECT_THAT(map.err, HasSubstr("--host names one"));
    EXPECT_EQ(run_fabtopo({"-i", recording, "--survey", ""}).err, "");
}

TEST_F(StoredSurvey, OneThatSawNoRouterKeepsNoTwoRacksFromPairing) {
    // The two ranks stand in two racks, and each rack has its own subnets.
    const auto pairs_of = [&](Wiring found, const std::string& given = "") {
        std::string records;
        for (const std::string rank : {"0", "1"}) {
            SurveyedMachine host(two_gpus_and_four_nics(Network::roce));
            for (NicId id = 0; id < 4; ++id)
                host.machine.nics[id].subnet =
                    "10." + rank + "." + std::to_string(found.isolated ? id : 0) + ".0/24";
            host.survey.wiring = found;
            survey = scratch.write("site.jsonl", write_survey(host.survey));
            recording = scratch.write(rank, write_snapshot(host.machine, SnapshotForm::identified));
            records +=
                run({"cluster", "--record", "--rank", rank, "--gpu", "#" + rank, "--wiring", given})
                    .out;
        }
        const Outcome pair = run_fabtopo({"cluster", "-", "--pair", "0", "1", "--json"}, records);
        return nlohmann::json::parse(pair.out)["rails"].size();
    };
    EXPECT_EQ(pairs_of({}), 2U);
    EXPECT_EQ(pairs_of({.isolated = true}), 2U);
    EXPECT_EQ(pairs_of({}, "subnets"), 0U) << "the user's word stands";
    SurveyedMachine alike(two_gpus_and_four_nics());
    alike.survey.wiring = Wiring{.isolated = true};
    survey = scratch.write("site.jsonl", write_survey(alike.survey));
    recording = scratch.write("here.json", write_snapshot(alike.machine));
    EXPECT_THAT(run({"cluster", "--record", "--gpu", "#0"}).out,
                HasSubstr(R"("wiring":"isolated")"))
        << "no subnet tells these rails apart";
}

TEST_F(StoredSurvey, RunHandsOnTheSurveyOrElseWhatItGave) {
    const Outcome whole = run_fabtopo({"run", "--dry-run", "--gpu", "0", "-i", recording,
                                       "--survey", survey, "--wiring", "routed", "true"});
    EXPECT_THAT(whole.out,
                HasSubstr("FABTOPO_SURVEY=" + std::filesystem::canonical(survey).string()));
    EXPECT_THAT(whole.out, HasSubstr("FABTOPO_WIRING=routed"));
    // --host has no variable.
    EXPECT_THAT(run({"run", "--dry-run", "--gpu", "0", "true"}).out,
                testing::AllOf(HasSubstr("FABTOPO_WIRING=isolated"), HasSubstr("FABTOPO_PIN="),
                               Not(HasSubstr("FABTOPO_SURVEY"))));
    // As a setting, "subnets" would keep the ends of two racks from pairing.
    SurveyedMachine one_rack(two_gpus_and_four_nics());
    one_rack.survey.wiring = Wiring();
    survey = scratch.write("site.jsonl", write_survey(one_rack.survey));
    EXPECT_THAT(run({"run", "--dry-run", "--gpu", "0", "true"}).out,
                testing::AllOf(HasSubstr("FABTOPO_PIN="), Not(HasSubstr("FABTOPO_WIRING"))));
}

TEST_F(StoredSurvey, AFileThatCannotBeReadStopsTheOpen) {
    const std::string pipe = scratch.path() / "pipe";
    ASSERT_EQ(mkfifo(pipe.c_str(), 0600), 0);
    for (const auto& [file, message] : {std::pair(survey + ".gone", "No such file"),
                                        {pipe, "must be a plain file"},
                                        {"-", "must be a plain file"},
                                        {recording, "one JSON object on each line"}}) {
        const Outcome map = run_fabtopo({"-i", recording, "--survey", file});
        EXPECT_EQ(map.status, 2);
        EXPECT_THAT(map.err, testing::AllOf(HasSubstr("the survey " + file), HasSubstr(message)));
    }
}

/// n1 was dead, on a host that had another name then.
class LiveSurvey : public testing::Test {
protected:
    void survey_on(Network network) {
        tree.write("proc/sys/kernel/random", {{"boot_id", "first"}});
        topology = plan_all_nics(two_gpus_and_four_nics(network), "");
        topology.live = Origin{Sysfs::from_environment(), "", {}, {}};
        SurveyedMachine host(topology.machine);
        for (NicId id = 0; id < 4; ++id) {
            Nic& nic = topology.machine.nics[id];
            nic.netdev = "eth" + std::to_string(id);
            tree.netdev(nic.netdev, {}, {{"carrier_changes", "2"}});
            tree.rdma(nic.name, {}, "",
                      {{"node_guid", "0200:0000:0000:000" + std::to_string(id)},
                       {"ports/1/counters/link_downed", "0"}});
            host.entry(id) = describe_for_survey(topology, id);
            host.entry(id).reached = id == 1 ? Reached::nobody : Reached::rails;
        }
        file = scratch.write("site.jsonl", write_survey(host.survey));
    }

    Plan plan() {
        topology.link_marks.clear();
        return make_plan(topology.machine, {}, read_findings(file, "", topology));
    }

    void expect_lapse_by(const std::string& folder, const SysTree::Attributes& change) {
        ASSERT_EQ(usable(plan()), "n0 n2 n3");
        EXPECT_TRUE(has_same_links(topology));
        tree.write(folder, change);
        EXPECT_FALSE(has_same_links(topology));
        EXPECT_EQ(usable(plan()), "n0 n1 n2 n3");
        EXPECT_EQ(plan().nics[0].evidence, Evidence::survey);
    }

    SysTree tree;
    Scratch scratch;
    Topology topology;
    std::string file;
};

TEST_F(LiveSurvey, AFaultLapsesWhenAnInfiniBandLinkWasDown) {
    survey_on(Network::infiniband);
    tree.write("sys/class/infiniband/n0", {{"ports/1/counters/link_downed", "1"}});
    expect_lapse_by("sys/class/infiniband/n1", {{"ports/1/counters/link_downed", "1"}});
}

TEST_F(LiveSurvey, AFaultLapsesWhenTheCarrierWasLost) {
    survey_on(Network::roce);
    expect_lapse_by("sys/class/net/eth1", {{"carrier_changes", "4"}});
}

TEST_F(LiveSurvey, AFaultLapsesWithTheBoot) {
    survey_on(Network::roce);
    expect_lapse_by("proc/sys/kernel/random", {{"boot_id", "second"}});
}

TEST_F(LiveSurvey, AReplacedCardAndAnotherHostAreWarnedOf) {
    survey_on(Network::infiniband);
    tree.write("sys/class/infiniband/n1", {{"node_guid", "0200:0000:0000:0009"}});
    EXPECT_EQ(usable(plan()), "n0 n1 n2 n3");
    EXPECT_THAT(plan().warnings, testing::ElementsAre(HasSubstr("the hardware of n1 has changed")));
    for (const char* const name : {"n0", "n2"})
        tree.write(SysTree::Path("sys/class/infiniband") / name, {{"node_guid", name}});
    EXPECT_THAT(plan().warnings, testing::ElementsAre(HasSubstr("only the wiring comes")));
}

}  // namespace
}  // namespace ft::test

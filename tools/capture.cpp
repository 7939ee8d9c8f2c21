#include "core/launch/process.hpp"
#include "tools/facts.hpp"
#include "tools/subcommands.hpp"
#include "tools/time_limit.hpp"
#include "topo/formats/snapshot.hpp"

namespace ft::tools {
namespace {

class CaptureCommand : public Subcommand {
    void declare(Options& options) override {
        declare_output(options, output_);
        options.flag("--keep-identifiers", identified_, "Keep subnets, UUIDs and MAC addresses");
        options.optional("--timeout", timeout_, "SECONDS", "The limit for each step (30)");
    }

    int run(const Invocation& invocation) override {
        const Topology topology = open_with_facts(invocation, parse_time_limit(timeout_));
        const std::string snapshot = write_snapshot(
            topology.machine, identified_ ? SnapshotForm::identified : SnapshotForm::anonymous,
            topology.live ? own_host_name() : "");
        write_output(output_, snapshot);
        return exit_done;
    }

    std::optional<std::string> output_;
    std::optional<std::string> timeout_;
    bool identified_ = false;
};

}  // namespace

std::unique_ptr<Subcommand> make_capture_command() { return std::make_unique<CaptureCommand>(); }

}  // namespace ft::tools

#include <algorithm>
#include <cstdio>

#include <fmt/format.h>

#include "core/launch/launcher.hpp"
#include "core/launch/process.hpp"
#include "core/own_record.hpp"
#include "core/rank_pair.hpp"
#include "tools/json.hpp"
#include "tools/layout.hpp"
#include "tools/subcommands.hpp"
#include "topo/base/error.hpp"
#include "topo/base/settings.hpp"
#include "topo/base/text.hpp"
#include "topo/cluster/reader.hpp"
#include "topo/cluster/report.hpp"

namespace ft::tools {
namespace {

cluster::Rank parse_rank(const std::string& source, const std::string& text) {
    const auto number = parse_integer<cluster::Rank>(trim(text));
    if (!number) throw Error(EINVAL, "{}: '{}' is not a number from 0", source, text);
    return *number;
}

cluster::Rank rank_in(const cluster::Cluster& world, const char* option, const std::string& text) {
    const cluster::Rank rank = parse_rank(option, text);
    if (rank >= world.size())
        throw Error(EINVAL, "there is no rank {}; the ranks are 0 to {}", rank, world.size() - 1);
    return rank;
}

Json paired_rail_json(const cluster::RailView& rail) {
    return {{"id", json_of(rail.id)},
            {"name", json_of(std::string(rail.name))},
            {"subnet", json_of(std::string(rail.subnet))},
            {"gbps", json_of(rail.bandwidth)}};
}

std::string paired_rail_text(const cluster::RailView& rail) {
    return fmt::format("{} {}", text_of(rail.id), rail.name);
}

class ClusterCommand : public Subcommand {
    void declare(Options& options) override {
        options.optional("file", file_, "FILE", "Records, one rank a line; - is stdin");
        options.words("--pair", pair_, 2, "RANK",
                      "Print the tier of two ranks; with -v, their rails");
        options.flag("--routed", routed_, "With --pair: routers join the subnets");
        options.flag("--isolated", isolated_, "With --pair: only NICs with equal ids meet");
        options.optional("--peers", peers_, "RANK", "Print a rank's peers at each tier");
        options.flag("--check", check_, "Exit with 1 if the hosts differ");
        options.flag("--record", record_, "Print this process's record");
        options.optional("--rank", rank_, "RANK",
                         "With --record: its rank (default: the launcher's)");
        options.optional("--ranks", ranks_, "COUNT", "With --record: the size of the job");
        options.optional("--gpu", accelerator_, "DEVICE",
                         "With --record: a visible number, address or UUID");
    }

    int run(const Invocation& invocation) override {
        check_usage(invocation);
        if (record_) {
            print_record(invocation);
            return exit_done;
        }
        const cluster::Cluster world = cluster::read_cluster(*file_);
        if (!pair_.empty()) {
            print_pair(world, invocation);
            return exit_done;
        }
        if (peers_) {
            print_peers(world, invocation);
            return exit_done;
        }
        const std::vector<cluster::Oddity> oddities = find_oddities(world);
        const auto write = [](std::string_view text) { fmt::print("{}", text); };
        if (invocation.json) {
            write_json(world, oddities, write);
        } else {
            write_summary(world, oddities, invocation.verbose, write);
        }
        return check_ && !oddities.empty() ? exit_problem : exit_done;
    }

    void check_usage(const Invocation& invocation) const {
        if (record_ == file_.has_value())
            throw Error(EINVAL, "give either a file of records or --record");
        if (std::ranges::count(std::array{record_, check_, !pair_.empty(), peers_.has_value()},
                               true) > 1)
            throw Error(EINVAL, "give only one of --record, --pair, --peers and --check");
        if (!record_ && (rank_ || ranks_ || accelerator_))
            throw Error(EINVAL, "--rank, --ranks and --gpu go with --record");
        if (!record_ && (invocation.request.input || !invocation.sample.empty()))
            throw Error(EINVAL, "--input and --sample go with --record");
        if (routed_ && pair_.empty()) throw Error(EINVAL, "--routed goes with --pair");
        if (isolated_ && pair_.empty()) throw Error(EINVAL, "--isolated goes with --pair");
    }

    /// Nothing where the record is of the host that this process runs on. That includes a launched
    /// rank whose site has set FABTOPO_INPUT to describe its hosts.
    [[nodiscard]] std::optional<std::string> recorded_host(const Invocation& invocation,
                                                           cluster::Rank rank) const {
        if (!invocation.sample.empty()) return "sample " + invocation.sample;
        const std::string file = resolve(Setting::input, invocation.request.input);
        if (file.empty() || (!invocation.request.input && !rank_ && job_rank()))
            return std::nullopt;
        if (auto host = host_of_recording(file, invocation.request.host.value_or(""))) return host;
        if (trim(resolve(Setting::host_id)).empty()) {
            print_warnings(
                {"a recording from a pipe has no name, so this rank counts as a host of "
                 "its own; FABTOPO_HOST_ID names it"});
        }
        return fmt::format("the host of rank {}", rank);
    }

    void print_record(const Invocation& invocation) const {
        const Topology topology = open(invocation);
        RecordRequest request;
        if (rank_) {
            request.rank = parse_rank("--rank", *rank_);
        } else if (const auto launched = job_rank()) {
            request.rank = launched->rank;
            request.ranks = launched->ranks;
        }
        if (ranks_) request.ranks = parse_rank("--ranks", *ranks_);
        request.recorded_host = recorded_host(invocation, request.rank);
        if (const auto choice = process_accelerator(topology.machine, accelerator_)) {
            request.slice = choice->slice;
        } else if (!topology.machine.accelerators.empty()) {
            print_warnings(
                {"nothing says which accelerator this process uses, so its record has "
                 "none; give --gpu"});
        }
        fmt::print("{}\n", record_line(own_record(topology, request)));
    }

    void print_pair(const cluster::Cluster& world, const Invocation& invocation) const {
        const cluster::Rank a = rank_in(world, "--pair", pair_[0]);
        const cluster::Rank b = rank_in(world, "--pair", pair_[1]);
        const Wiring flags{routed_, isolated_};
        const RankPair pair = pair_ranks(world, a, b, flags);
        const auto [wiring, source] = pair.agreement;
        if (source == cluster::WiringSource::ends && flags != Wiring() && flags != wiring) {
            print_warnings(
                {fmt::format("--routed and --isolated are passed over, since the records "
                             "say that the wiring is '{}'",
                             name_of(wiring))});
        }
        const char* const tier = name_of(pair.tier);
        Json rails = Json::array();
        Table table;
        table.add_row(
            {fmt::format("RAIL OF {}", a), fmt::format("RAIL OF {}", b), "Gb/s", "SUBNET"});
        for (const auto& [local, remote, bandwidth, subnet] : pair.rails) {
            rails.push_back(
                {{"local", paired_rail_json(local)}, {"remote", paired_rail_json(remote)}});
            table.add_row({paired_rail_text(local), paired_rail_text(remote), text_of(bandwidth),
                           subnet.empty() ? unknown : subnet});
        }
        if (invocation.json) {
            print_json({{"ranks", {a, b}},
                        {"tier", tier},
                        {"wiring", name_of(wiring)},
                        {"rails", rails},
                        {"why_no_rails", json_of(pair.why_no_rails)}});
            return;
        }
        fmt::print("{}\n", tier);
        if (!invocation.verbose) return;
        if (pair.rails.empty()) {
            fmt::print("No rails meet: {}.\n", pair.why_no_rails);
        } else {
            table.print();
            if (source == cluster::WiringSource::guess) {
                print_wrapped(
                    "The ranks share no subnet and the wiring is unknown, so equal ids are "
                    "paired as if routed. `fabtopo survey` finds the wiring.",
                    "");
            }
        }
    }

    void print_peers(const cluster::Cluster& world, const Invocation& invocation) const {
        const cluster::Rank rank = rank_in(world, "--peers", *peers_);
        Json sets = Json::object();
        for (const cluster::Tier tier : cluster::all_tiers) {
            const cluster::Peers peers = world.peers(rank, tier);
            if (invocation.json) {
                Json& set = sets[name_of(tier)] = Json::array();
                for (std::size_t at = 0; at < peers.size(); ++at) set.push_back(peers[at]);
            } else {
                print_wrapped(rank_ranges(peers),
                              fmt::format("{:<8}", std::string(name_of(tier)) + ":"));
            }
        }
        if (invocation.json) print_json({{"rank", rank}, {"peers", sets}});
    }

    std::optional<std::string> file_;
    std::vector<std::string> pair_;
    std::optional<std::string> peers_;
    std::optional<std::string> rank_;
    std::optional<std::string> ranks_;
    std::optional<std::string> accelerator_;
    bool record_ = false;
    bool routed_ = false;
    bool isolated_ = false;
    bool check_ = false;
};

}  // namespace

std::unique_ptr<Subcommand> make_cluster_command() { return std::make_unique<ClusterCommand>(); }

}  // namespace ft::tools

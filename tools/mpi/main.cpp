// fabtopo-mpi: `fabtopo cluster` on the ranks of a running job, through the public API, and a
// survey of its hosts.
#include <getopt.h>

#include <algorithm>
#include <array>
#include <cstdio>
#include <optional>
#include <string>

#include <fmt/format.h>
#include <fabtopo/cluster.hpp>

#include "tools/command.hpp"
#include "tools/mpi/mpi.hpp"
#include "tools/mpi/survey.hpp"
#include "topo/base/error.hpp"
#include "topo/base/file.hpp"
#include "topo/base/text.hpp"
#include "topo/load/helper.hpp"

namespace {

using ft::tools::complain;
using ft::tools::exit_bad_input;
using ft::tools::exit_problem;

constexpr const char* usage = R"(usage: mpirun [...] fabtopo-mpi [OPTIONS]
       mpirun [...] fabtopo-mpi survey [-v] [--json] [-o FILE] [--timeout SECONDS]
                                       [-p PROVIDER] [--include NICS] [--exclude NICS]
The first gathers each rank's record over MPI, and rank 0 prints the cluster.
The second finds out which NICs of the hosts reach which, and how fast.

  -v, --verbose            List every domain and host
      --json               Print JSON
      --records            Print the records, for `fabtopo cluster`
      --pair RANK RANK     Print the tier of two ranks
      --check              Exit with 1 if the hosts differ
  -i, --input FILE         Read a recording in place of the live machine
      --overlay FILE       Correct locality from NCCL XML
      --host HOST          Pick one host of several in NCCL XML
  -p, --provider PROVIDER  Use this libfabric provider
      --include NICS       Use only these names, globs, addresses, subnets
      --exclude NICS       Never use these
      --pin GPU=NIC[+NIC]  Give these accelerators these rails
      --scope SCOPE        share, or closest for all the closest NICs
      --survey FILE        Plan with what that survey found
      --wiring WIRING      subnets, routed, isolated, or isolated,routed
  -o, --output FILE        Store the survey's findings, for --survey
      --timeout SECONDS    The survey's longest wait for a step (30)
  -h, --help               Print this help
      --version            Print the version

Examples:
  mpirun fabtopo-mpi --check
  mpirun fabtopo-mpi survey -o site.jsonl

See fabtopo-cluster(1) and fabtopo-survey(1) for more.
)";

struct Arguments {
    fabtopo_cxx::Options options;  ///< Without the lists below, whose options may be repeated.
    std::optional<std::string> include, exclude, pin;
    fabtopo_report report = FABTOPO_REPORT_SUMMARY;
    std::optional<std::array<int, 2>> pair;
    bool check = false;
    bool is_survey = false;
    ft::tools::SurveyOutput output;
    std::optional<std::chrono::milliseconds> limit;
    std::optional<std::string> answer;  ///< What to print without starting MPI.
};

void choose_report(Arguments& arguments, fabtopo_report report) {
    if (arguments.report > FABTOPO_REPORT_DETAILS && report > FABTOPO_REPORT_DETAILS &&
        arguments.report != report)
        throw ft::Error(EINVAL, "give either --json or --records");
    arguments.report = std::max(arguments.report, report);
}

void add_to_list(std::optional<std::string>& list, const char* items) {
    list = list ? *list + "," + items : items;
}

fabtopo_cxx::Options options_of(const Arguments& arguments) {
    fabtopo_cxx::Options options = arguments.options;
    if (arguments.include) options.include = arguments.include->c_str();
    if (arguments.exclude) options.exclude = arguments.exclude->c_str();
    if (arguments.pin) options.pin = arguments.pin->c_str();
    return options;
}

int rank_argument(const char* text) {
    const auto rank = text != nullptr ? ft::parse_integer<int>(text) : std::nullopt;
    if (!rank) throw ft::Error(EINVAL, "--pair takes two ranks");
    return *rank;
}

Arguments parse_arguments(int argc, char** argv) {
    constexpr std::array known = std::to_array<option>({
        {"verbose", no_argument, nullptr, 'v'},        {"json", no_argument, nullptr, 'J'},
        {"records", no_argument, nullptr, 'R'},        {"pair", required_argument, nullptr, 'P'},
        {"check", no_argument, nullptr, 'C'},          {"input", required_argument, nullptr, 'i'},
        {"overlay", required_argument, nullptr, 'O'},  {"host", required_argument, nullptr, 'H'},
        {"provider", required_argument, nullptr, 'p'}, {"include", required_argument, nullptr, 'I'},
        {"exclude", required_argument, nullptr, 'X'},  {"pin", required_argument, nullptr, 'N'},
        {"scope", required_argument, nullptr, 'S'},    {"survey", required_argument, nullptr, 'U'},
        {"wiring", required_argument, nullptr, 'W'},   {"output", required_argument, nullptr, 'o'},
        {"timeout", required_argument, nullptr, 'T'},  {"help", no_argument, nullptr, 'h'},
        {"version", no_argument, nullptr, 'V'},        {},
    });
    Arguments arguments;
    arguments.is_survey = argc > 1 && std::string_view(argv[1]) == "survey";
    optind = arguments.is_survey ? 2 : 1;
    const std::string_view others_options = arguments.is_survey ? "RPCiOHNSUW" : "oT";
    opterr = 0;
    for (int word = optind, code = 0;
         (code = getopt_long(argc, argv, "+:vi:p:o:h", known.data(), nullptr)) != -1;
         word = optind) {
        if (others_options.find(static_cast<char>(code)) != std::string_view::npos) {
            throw ft::Error(EINVAL, "{} is {} for `fabtopo-mpi survey`", argv[word],
                            arguments.is_survey ? "not" : "only");
        }
        switch (code) {
            case 'v':
                choose_report(arguments, FABTOPO_REPORT_DETAILS);
                arguments.output.verbose = true;
                break;
            case 'J':
                choose_report(arguments, FABTOPO_REPORT_JSON);
                arguments.output.json = true;
                break;
            case 'R':
                choose_report(arguments, FABTOPO_REPORT_RECORDS);
                break;
            case 'P':
                arguments.pair = {rank_argument(optarg), rank_argument(argv[optind++])};
                break;
            case 'C':
                arguments.check = true;
                break;
            case 'i':
                arguments.options.input = optarg;
                break;
            case 'O':
                arguments.options.overlay = optarg;
                break;
            case 'H':
                arguments.options.host = optarg;
                break;
            case 'p':
                arguments.options.provider = optarg;
                break;
            case 'I':
                add_to_list(arguments.include, optarg);
                break;
            case 'X':
                add_to_list(arguments.exclude, optarg);
                break;
            case 'N':
                add_to_list(arguments.pin, optarg);
                break;
            case 'S':
                arguments.options.scope = optarg;
                break;
            case 'U':
                arguments.options.survey = optarg;
                break;
            case 'W':
                arguments.options.wiring = optarg;
                break;
            case 'o':
                arguments.output.file = optarg;
                break;
            case 'T':
                arguments.limit =
                    ft::about("--timeout", [] { return ft::helper::parse_time_limit(optarg); });
                break;
            case 'h':
                arguments.answer = usage;
                break;
            case 'V':
                arguments.answer = fmt::format("fabtopo-mpi {}\n", fabtopo_version());
                break;
            case ':':
                throw ft::Error(EINVAL, "{} needs a value", argv[word]);
            default:
                throw ft::Error(EINVAL, "unknown option {} (see --help)", argv[word]);
        }
    }
    if (optind < argc) throw ft::Error(EINVAL, "unexpected '{}' (see --help)", argv[optind]);
    if (arguments.pair && arguments.report > FABTOPO_REPORT_DETAILS)
        throw ft::Error(EINVAL, "--pair goes with neither --json nor --records");
    return arguments;
}

/// A rank whose topology does not open still gathers, so that all ranks learn why.
fabtopo_cxx::Cluster gather(const Arguments& arguments, int rank, int ranks) {
    std::optional<fabtopo_cxx::Topology> topology;
    try {
        topology.emplace(options_of(arguments));
        for (std::size_t at = 0; rank == 0 && topology->warning(at) != nullptr; ++at)
            complain(fmt::format("warning: {}", topology->warning(at)));
    } catch (const fabtopo_cxx::Error&) {
        topology.reset();
    }
    // MPI's default handler ends the job if this fails.
    const auto allgather = [](unsigned /*round*/, const void* mine, void* all, std::size_t length) {
        const int count = static_cast<int>(length);
        MPI_Allgather(mine, count, MPI_BYTE, all, count, MPI_BYTE, MPI_COMM_WORLD);
    };
    return fabtopo_cxx::Cluster::gather(topology ? &*topology : nullptr, rank, ranks, allgather);
}

int print_cluster(const fabtopo_cxx::Cluster& cluster, const Arguments& arguments) {
    if (const auto pair = arguments.pair) {
        fmt::print("{}\n", fabtopo_tier_name(cluster.tier((*pair)[0], (*pair)[1])));
    } else {
        cluster.report(arguments.report, [](const char* text, std::size_t length) {
            fmt::print("{}", std::string_view(text, length));
        });
    }
    if (std::fflush(stdout) != 0)
        throw ft::Error(errno, "cannot write the output: {}", ft::error_text(errno));
    return arguments.check && cluster.oddity(0) != nullptr ? exit_problem : 0;
}

int run_rank(const Arguments& arguments) {
    int rank = 0;
    int ranks = 0;
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &ranks);
    int status = 0;
    std::string message;
    try {
        const fabtopo_cxx::Cluster cluster = gather(arguments, rank, ranks);
        if (rank == 0) status = print_cluster(cluster, arguments);
    } catch (const std::exception& error) {
        status = exit_bad_input;
        message = error.what();
    }
    // One message is enough, even if all ranks of a large job have it.
    int speaker = status == exit_bad_input ? rank : ranks;
    MPI_Allreduce(MPI_IN_PLACE, &speaker, 1, MPI_INT, MPI_MIN, MPI_COMM_WORLD);
    if (rank == speaker)
        complain(message.starts_with("rank ") ? message
                                              : fmt::format("rank {}: {}", rank, message));
    // A launcher ends the job at the first failing exit, which must not come before the output.
    MPI_Allreduce(MPI_IN_PLACE, &status, 1, MPI_INT, MPI_MAX, MPI_COMM_WORLD);
    return status;
}

int run_survey(const Arguments& arguments) {
    ft::Request request{.include = arguments.include, .exclude = arguments.exclude};
    if (arguments.options.provider != nullptr) request.provider = arguments.options.provider;
    return ft::tools::survey_over_mpi(request, arguments.limit, arguments.output);
}

}  // namespace

int main(int argc, char** argv) {
    try {
        const Arguments arguments = parse_arguments(argc, argv);
        if (arguments.answer) {
            fmt::print("{}", *arguments.answer);
            return 0;
        }
        MPI_Init(nullptr, nullptr);
        const int status = arguments.is_survey ? run_survey(arguments) : run_rank(arguments);
        MPI_Finalize();
        return status;
    } catch (const std::exception& error) {
        complain(error.what());
        return exit_bad_input;
    }
}

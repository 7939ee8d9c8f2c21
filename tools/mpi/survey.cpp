#include "tools/mpi/survey.hpp"

#include <list>
#include <map>
#include <set>
#include <thread>

#include "core/survey/rounds.hpp"
#include "core/surveyed.hpp"
#include "tools/command.hpp"
#include "tools/mpi/mpi.hpp"
#include "topo/base/error.hpp"
#include "topo/base/text.hpp"

namespace ft::tools {
namespace {

/// No call waits, since the other rank may hang in the middle of a message.
// NOLINTBEGIN(clang-analyzer-optin.mpi.MPI-Checker): it does not know MPI_Test()
class MpiPost : public survey::Post {
public:
    explicit MpiPost(MPI_Comm hosts) : hosts_(hosts) {}

    void send(std::size_t host, std::string text) override {
        Parcel& parcel = sent_.emplace_back(Parcel{{host, std::move(text)}});
        MPI_Isend(parcel.letter.text.data(), static_cast<int>(parcel.letter.text.size()), MPI_CHAR,
                  static_cast<int>(host), 0, hosts_, &parcel.request);
    }

    std::optional<survey::Letter> take() override {
        sent_.remove_if(is_done);
        start_receiving();
        std::set<std::size_t> waiting;
        for (auto parcel = arriving_.begin(); parcel != arriving_.end(); ++parcel) {
            if (!waiting.insert(parcel->letter.sender).second || !is_done(*parcel)) continue;
            survey::Letter letter = std::move(parcel->letter);
            arriving_.erase(parcel);
            return letter;
        }
        return std::nullopt;
    }

    [[nodiscard]] bool has_sent_all() const override { return sent_.empty(); }

private:
    struct Parcel {
        survey::Letter letter;
        MPI_Request request = MPI_REQUEST_NULL;
    };

    static bool is_done(Parcel& parcel) {
        int done = 0;
        MPI_Test(&parcel.request, &done, MPI_STATUS_IGNORE);
        return done != 0;
    }

    void start_receiving() {
        int found = 0;
        MPI_Message message{};
        MPI_Status status{};
        MPI_Improbe(MPI_ANY_SOURCE, 0, hosts_, &found, &message, &status);
        if (found == 0) return;
        int length = 0;
        MPI_Get_count(&status, MPI_CHAR, &length);
        Parcel& parcel =
            arriving_.emplace_back(Parcel{{static_cast<std::size_t>(status.MPI_SOURCE),
                                           std::string(static_cast<std::size_t>(length), ' ')}});
        MPI_Imrecv(parcel.letter.text.data(), length, MPI_CHAR, &message, &parcel.request);
    }

    MPI_Comm hosts_;
    std::list<Parcel> sent_;
    std::list<Parcel> arriving_;
};
// NOLINTEND(clang-analyzer-optin.mpi.MPI-Checker)

struct Member {
    std::uint64_t identity;
    std::array<char, 72> name;
};

/// The first rank of each host, with the host's name. Names that repeat get the rank.
std::map<int, std::string> gather_hosts() {
    int ranks = 0;
    MPI_Comm_size(MPI_COMM_WORLD, &ranks);
    Member own{std::hash<std::string>()(survey::host_identity()), {}};
    surveyed_host_name().copy(own.name.data(), own.name.size() - 1);
    std::vector<Member> members(static_cast<std::size_t>(ranks));
    MPI_Allgather(&own, sizeof own, MPI_BYTE, members.data(), sizeof own, MPI_BYTE, MPI_COMM_WORLD);
    std::map<int, std::string> hosts;
    std::set<std::uint64_t> identities;
    std::map<std::string, int> uses;
    for (int rank = 0; rank < ranks; ++rank) {
        const Member& member = members[static_cast<std::size_t>(rank)];
        if (identities.insert(member.identity).second) ++uses[hosts[rank] = member.name.data()];
    }
    for (auto& [rank, name] : hosts) {
        if (uses[name] > 1) name += fmt::format("(rank{})", rank);
    }
    return hosts;
}

/// Rank 0 finds what keeps the survey from starting, says so, and tells the others.
bool can_start(int rank, std::size_t hosts, const SurveyOutput& output) {
    int can = 1;
    try {
        if (rank == 0 && hosts < 2)
            throw Error(EINVAL, "all ranks are on one host; start one on each of several hosts");
        if (rank == 0) check_survey_output(output);
    } catch (const Error& error) {
        complain(error.what());
        can = 0;
    }
    MPI_Bcast(&can, 1, MPI_INT, 0, MPI_COMM_WORLD);
    return can != 0;
}

}  // namespace

void complain(const std::string& message) {
    static_cast<void>(std::fprintf(stderr, "fabtopo-mpi: %s\n", printable(message).c_str()));
}

int survey_over_mpi(const Request& request, std::optional<std::chrono::milliseconds> limit,
                    const SurveyOutput& output) {
    int rank = 0;
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    const std::map<int, std::string> hosts = gather_hosts();
    if (!can_start(rank, hosts.size(), output)) return rank == 0 ? exit_bad_input : exit_done;
    MPI_Comm communicator{};
    MPI_Comm_split(MPI_COMM_WORLD, hosts.contains(rank) ? 0 : MPI_UNDEFINED, rank, &communicator);
    if (!hosts.contains(rank)) return exit_done;

    std::vector<std::string> names;
    for (const auto& [first_rank, name] : hosts) names.push_back(name);
    const auto host = static_cast<std::size_t>(std::distance(hosts.begin(), hosts.find(rank)));
    survey::catch_interruptions();
    survey::Station station(request, limit);
    static MpiPost post(communicator);  // MPI_Finalize() may still read its letters
    if (rank == 0) complain(fmt::format("surveying {}", counted(names.size(), "host")));
    const survey::Gathered gathered = survey_in_rounds(post, station, host, names, complain);
    if (rank != 0) return exit_done;

    int status = exit_bad_input;
    try {
        status = conclude_survey(gathered.observations, output);
    } catch (const Error& error) {
        complain(error.what());
    }
    // MPI_Finalize() would wait for the silent host. The launcher needs a moment for the output.
    if (gathered.has_silent_host) {
        std::this_thread::sleep_for(std::chrono::milliseconds(300));
        MPI_Abort(MPI_COMM_WORLD, status);
    }
    return status;
}

}  // namespace ft::tools

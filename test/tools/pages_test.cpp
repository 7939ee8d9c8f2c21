// Runs every command of the README, the operator's page, the recipes and the help's examples, as
// it stands there.
#include <sstream>

#include "test/support/export_fixtures.hpp"
#include "test/support/pages.hpp"
#include "topo/base/file.hpp"
#include "topo/formats/snapshot.hpp"

namespace ft::test {
namespace {

const Names command_pages{"README.md", "docs/operator.md", "docs/recipes.md"};

/// A command that builds or installs, and the stage of .ci/run or of `./dev release` that does so.
struct Staged {
    const char* command;
    const char* stage;
};
constexpr auto staged_commands = std::to_array<Staged>({
    {"./dev test", "stage ./dev test"},
    {"pip install .", "stage ./dev packages distributions clone"},
});

bool mentions(const std::string& text, const char* words) {
    return text.find(words) != std::string::npos;
}

/// Without their comments. An indented line continues a command, and a script is one command.
Names commands_in(const std::string& block) {
    if (block.starts_with("#!")) return {block};
    Names commands;
    std::istringstream lines(block);
    for (std::string line; std::getline(lines, line);) {
        line = line.substr(0, line.find(" # "));
        line.erase(line.find_last_not_of(' ') + 1);
        if (line.empty() || line.starts_with('#')) continue;
        if (!commands.empty() && (line.starts_with(' ') || line == "done")) {
            commands.back() += "\n" + line;
        } else {
            commands.push_back(line);
        }
    }
    return commands;
}

std::string page_text(const std::string& name) { return read_file(SOURCE_DIR "/" + name); }

Names commands_of_page(const std::string& name) {
    Names commands;
    for (const std::string& block : blocks_of(page_text(name), "sh")) {
        for (const std::string& command : commands_in(block)) commands.push_back(command);
    }
    // Between the blocks, `fabtopo run` and the like only name a subcommand.
    for (const std::string& code : split(page_text(name), '`')) {
        if (code.starts_with("pip ") || code.starts_with("./dev ")) commands.push_back(code);
    }
    return commands;
}

/// The lines of one part of a help, such as "Examples:".
Names listed_under(const std::string& heading, const std::string& help) {
    const std::size_t start = help.find("\n" + heading + "\n");
    if (start == std::string::npos) return {};
    const std::string rest = help.substr(start + heading.size() + 2);
    return split(rest.substr(0, rest.find("\n\n")), '\n');
}

/// The machine is the sample `mixed`, and for the recipes a server with two GPUs of one vendor.
class Pages : public testing::Test, protected Terminal {
protected:
    Pages() {
        const std::string sample =
            run_fabtopo({"capture", "--sample", "mixed", "--keep-identifiers"}).out;
        for (const char* const name : {"good.json", "node1.json", "node2.json"})
            folder_.write(name, sample);
        input_ = folder_.write("mixed.json", sample);
        // The build that `./dev run` starts with is that of the stage `./dev test`.
        program("dev", R"([ "$1" = run ]; shift; exec fabtopo "$@")");
    }

    /// Variables last from one command to the next. Status 1 is a check's verdict on the machine.
    void expect_success(const std::string& command) {
        const bool is_live = mentions(command, "--probe") || mentions(command, " survey");
        const Outcome outcome = type(
            "set -a; touch variables; . ./variables\n" + command +
                "\nstatus=$?; unset FABTOPO_INPUT FABTOPO_PROVIDER FABTOPO_INCLUDE FABTOPO_CACHE\n"
                "export -p >variables; exit $status",
            is_live ? "" : input_);
        const bool judges = command.starts_with("fabtopo doctor") ||
                            command.starts_with("fabtopo fleet") ||
                            mentions(command, "fabtopo diff") || mentions(command, "--check");
        EXPECT_TRUE(outcome.status == 0 || (judges && outcome.status == 1))
            << command << "\nexited with " << outcome.status << "\n"
            << outcome.out << outcome.err;
    }

    void follow_page(const std::string& name) {
        const Names commands = commands_of_page(name);
        EXPECT_FALSE(commands.empty());
        for (const std::string& command : commands) {
            const auto staged = std::ranges::find(staged_commands, command, &Staged::command);
            if (staged != staged_commands.end()) {
                EXPECT_TRUE(mentions(page_text("dev"), staged->stage) ||
                            mentions(page_text(".ci/run"), staged->stage))
                    << "no stage runs " << command;
            } else if (!mentions(command, "fabtopo-mpi")) {
                expect_success(command);
            }
        }
    }

    std::string input_;
};

TEST_F(Pages, TheReadmesCommandsRun) { follow_page("README.md"); }

TEST_F(Pages, TheOperatorsCommandsRun) { follow_page("docs/operator.md"); }

TEST_F(Pages, TheRecipesRun) {
    TestMachine box;
    auto numa = box.numa(0);
    for (int count = 0; count < 2; ++count) numa.pci_switch().gpus(1).nics(1);
    input_ = folder_.write("server.json", write_snapshot(box.machine(), SnapshotForm::identified));
    follow_page("docs/recipes.md");
}

TEST_F(Pages, EachSubcommandHasExamplesThatRun) {
    const Names rows = listed_under("Subcommands:", run_fabtopo({"--help"}).out);
    EXPECT_FALSE(rows.empty());
    for (const std::string& row : rows) {
        const std::string name = row.substr(0, row.find(' '));
        const Names examples = listed_under("Examples:", run_fabtopo({name, "--help"}).out);
        EXPECT_THAT(examples, testing::Contains(testing::HasSubstr("fabtopo " + name)));
        for (const std::string& example : examples) expect_success(example);
        std::filesystem::remove(folder_.path() / "variables");
    }
}

TEST_F(Pages, TheCommandsOfFabtopoMpiRun) {
    const std::string built = BUILD_DIR "/fabtopo-mpi";
    if (!std::filesystem::exists(built)) GTEST_SKIP() << "configure found no MPI";
    if (!mentions(run_program({"env", "mpirun", "--version"}).out, "Open MPI"))
        GTEST_SKIP() << "Open MPI's mpirun is not installed";
    // Each launcher has the real Open MPI start two ranks on loopback, which pose as two hosts.
    const std::string mpirun(trim(run_program({"sh", "-c", "command -v mpirun"}).out));
    for (const char* const name : {"mpirun", "srun"}) {
        program(name, R"(while [ "$1" != fabtopo-mpi ]; do shift; done
            LSAN_OPTIONS=detect_leaks=0 exec )" +
                          mpirun + R"( --oversubscribe --allow-run-as-root \
                --bind-to none --timeout 120 --mca pml ob1 --mca btl self,vader \
                --mca oob_tcp_if_include lo --mca mpi_yield_when_idle 1 \
                -n 1 env FABTOPO_HOST_ID=node1 "$@" : -n 1 env FABTOPO_HOST_ID=node2 "$@")");
    }
    Names commands = listed_under("Examples:", run_program({built, "--help"}).out);
    EXPECT_FALSE(commands.empty());
    for (const std::string& page : command_pages) {
        for (const std::string& command : commands_of_page(page)) {
            if (mentions(command, "fabtopo-mpi")) commands.push_back(command);
        }
    }
    for (const std::string& command : commands) expect_success(command);
}

TEST_F(Pages, NoCommandIsInABlockThatIsNotRun) {
    for (const std::string& name : command_pages) {
        const std::string page = page_text(name);
        for (const std::string& line : split(page, '\n')) {
            if (mentions(line, "```")) {
                EXPECT_THAT(line, testing::AnyOf("```", "```sh", "```c", "```python")) << name;
            }
        }
        for (const std::string& block : blocks_of(page, ""))
            EXPECT_THAT("\n" + block,
                        testing::Not(testing::ContainsRegex("\n(\\$ |fabtopo |\\./)")))
                << name;
    }
}

TEST_F(Pages, TheReadmeShowsTheStartOfTheSamplesMap) {
    EXPECT_THAT(run_fabtopo({"--sample", "mixed"}).out,
                testing::StartsWith(blocks_of(page_text("README.md"), "").at(0)));
}

}  // namespace
}  // namespace ft::test

#include "test/support/pages.hpp"

#include <sstream>

namespace ft::test {
namespace {

std::string with_local_files(std::string lines) {
    for (const char* const top : {"/etc/", "/var/", "/shared/"}) {
        for (std::size_t at = lines.find(top); at != std::string::npos; at = lines.find(top, at))
            lines.erase(at, lines.rfind('/', lines.find_first_of(" \n", at)) + 1 - at);
    }
    return lines;
}

/// Leaves a launcher's own options off.
const std::string skip_options = R"(
    while :; do case $1 in
        --mca) shift 3 ;;
        -n | -np | -N | -w | -bind-to | --bind-to | --map-by | --nproc-per-node) shift 2 ;;
        -*) shift ;;
        *) break ;;
    esac; done
)";

/// Starts two ranks, one after the other.
std::string launcher(const std::string& variables) {
    return skip_options + "for rank in 0 1; do " + variables + R"( "$@"; done)";
}

}  // namespace

std::vector<std::string> blocks_of(const std::string& page, const std::string& language) {
    std::vector<std::string> blocks;
    std::istringstream lines(page);
    for (std::string fence; std::getline(lines, fence);) {
        if (!fence.starts_with("```")) continue;
        std::string block;
        for (std::string line; std::getline(lines, line) && line != "```";) block += line + "\n";
        if (fence == "```" + language) blocks.push_back(block);
    }
    return blocks;
}

Terminal::Terminal() {
    program("srun", R"(case "$*" in *--ntasks-per-node=1\ *))" + skip_options +
                        R"(SLURM_LOCALID=0 SLURM_STEP_TASKS_PER_NODE=1 exec "$@"; esac)" +
                        launcher("SLURM_PROCID=$rank SLURM_NTASKS=2 SLURM_LOCALID=$rank "
                                 "SLURM_STEP_TASKS_PER_NODE=2"));
    program("torchrun", launcher("LOCAL_RANK=$rank LOCAL_WORLD_SIZE=2"));
    program("mpirun", launcher("OMPI_COMM_WORLD_LOCAL_RANK=$rank OMPI_COMM_WORLD_LOCAL_SIZE=2"));
    program("mpiexec", launcher("MPI_LOCALRANKID=$rank MPI_LOCALNRANKS=2"));
    program("ssh", R"(host=${1#*@}; shift; FABTOPO_HOST_ID=$host exec sh -c "$*")");
    program("sudo", R"(exec "$@")");
    program("scontrol", R"(echo "scontrol $*")");
    program("logger", R"(echo "logger $*")");
    for (const char* const name : {"python", "vllm", "train", "solver", "serve"}) {
        program(name, R"(echo "started $UCX_NET_DEVICES ${NCCL_IB_HCA:?} $VLLM_NIC_SELECTION_VARS"
            for word; do case $word in *.json) cat "$word"; esac; done)");
    }
}

Outcome Terminal::type(const std::string& lines, const std::string& input) {
    const std::string folder = folder_.path();
    std::vector<std::string> words{"env",
                                   "-i",
                                   "-C",
                                   folder,
                                   "TMPDIR=" + folder,
                                   "PATH=" + folder + ":" BUILD_DIR ":/usr/bin:/bin"};
    if (input.empty()) {
        words.insert(words.end(),
                     {"FABTOPO_PROVIDER=tcp", "FABTOPO_INCLUDE=lo", "FABTOPO_CACHE=off"});
    } else {
        words.push_back("FABTOPO_INPUT=" + input);
    }
    words.insert(words.end(), {"sh", "-c", with_local_files(lines)});
    return run_program(words);
}

void Terminal::program(const std::string& name, const std::string& script) {
    std::filesystem::permissions(folder_.write(name, "#!/bin/sh -e\n" + script + "\n"),
                                 std::filesystem::perms::owner_all);
}

}  // namespace ft::test

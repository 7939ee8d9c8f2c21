// Runs one check, in a process of its own because a runtime starts only once and may crash.
#include <cstdio>
#include <map>
#include <vector>

#include "test/hardware/check/checks.hpp"

namespace ft::hardware {
namespace {

constexpr const char* usage =
    "usage: check cuda|hip ordinals|visibility|visibility-by-uuid\n"
    "       check cuda nvml\n"
    "       check cuda|hip lookup|copy|export|shm|rdma device|pinned|managed|pool|vmm\n"
    "       check host shm|rdma\n"
    "The exit status is 0 if the check passed, 1 if it failed, and 77 if it was skipped.\n";

/// Returns false if the words name no check.
bool run_check(std::vector<std::string> words) {
    const std::map<std::string, fabtopo_runtime> runtimes{{"cuda", FABTOPO_RUNTIME_CUDA},
                                                          {"hip", FABTOPO_RUNTIME_HIP}};
    const std::map<std::string, Kind> kinds{{"device", Kind::device},
                                            {"pinned", Kind::pinned},
                                            {"managed", Kind::managed},
                                            {"pool", Kind::pool},
                                            {"vmm", Kind::vmm}};
    const std::map<std::string, Way> ways{{"shm", Way::shm}, {"rdma", Way::rdma}};
    const std::map<std::string, void (*)(const Gpus&)> of_devices{
        {"ordinals", check_ordinals},
        {"visibility", check_visibility},
        {"visibility-by-uuid", check_visibility_by_uuid},
        {"nvml", check_nvml}};
    const std::map<std::string, void (*)(const Gpus&, Kind)> of_memory{
        {"lookup", check_lookup}, {"copy", check_copy}, {"export", check_export}};

    if (words.size() > 3) return false;
    words.resize(3);
    const std::string& what = words[1];
    const auto runtime = runtimes.find(words[0]);
    const auto kind = kinds.find(words[2]);
    if (words[0] == "host" && ways.contains(what) && words[2].empty()) {
        check_transfer(ways.at(what), std::nullopt, {});
        return true;
    }
    if (runtime == runtimes.end() || (what == "nvml" && words[0] != "cuda")) return false;
    if (of_devices.contains(what) && words[2].empty()) {
        of_devices.at(what)(Gpus(runtime->second));
    } else if (of_memory.contains(what) && kind != kinds.end()) {
        of_memory.at(what)(Gpus(runtime->second), kind->second);
    } else if (ways.contains(what) && kind != kinds.end()) {
        check_transfer(ways.at(what), runtime->second, kind->second);
    } else {
        return false;
    }
    return true;
}

}  // namespace
}  // namespace ft::hardware

int main(int count, char** words) {
    // What was printed must survive a crash.
    static_cast<void>(std::setvbuf(stdout, nullptr, _IOLBF, 0));
    try {
        if (ft::hardware::run_check({words + 1, words + count})) return 0;
        static_cast<void>(std::fputs(ft::hardware::usage, stderr));
        return 2;
    } catch (const std::exception& error) {
        std::puts(error.what());
        return dynamic_cast<const ft::hardware::Skipped*>(&error) != nullptr ? 77 : 1;
    }
}

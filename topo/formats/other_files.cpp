#include "topo/formats/other_files.hpp"

#include <algorithm>
#include <array>
#include <string>
#include <system_error>

#include "topo/base/error.hpp"
#include "topo/base/text.hpp"
#include "topo/formats/port_reports.hpp"
#include "topo/model/pci_address.hpp"

namespace ft {
namespace {

constexpr const char* record_it =
    "On that machine, run `fabtopo capture -o FILE` or `lstopo --whole-io FILE.xml`";

struct OtherFile {
    std::array<std::string_view, 2> marks;  ///< It has both.
    const char* what;
    const char* advice = record_it;
};

// The first match counts.
constexpr auto other_files = std::to_array<OtherFile>({
    {{R"("kind")", R"("survey")"}, "a survey of the network", "Give it to --survey"},
    {{"\"rank\"", "\"host\""}, "the records of a job's ranks", "Give it to `fabtopo cluster`"},
    {{"```", R"("snapshot")"},
     "a snapshot inside Markdown",
     "Remove what stands around its braces"},
    {{R"("snapshot")", R"("machine")"},
     "a snapshot with other text before it",
     "Remove what stands around its braces"},
    {{"-[00", "]-"}, "the output of `lspci -t`, which has no classes or NUMA nodes"},
    {{"Machine (", "L#0"}, "lstopo's text, and not its XML"},
    {{"<graphs", "<graph "},
     "NCCL's graph file, and not its topology",
     "Run the job with NCCL_TOPO_DUMP_FILE=FILE"},
    {{"NCCL INFO"}, "NCCL's log", "Run the job with NCCL_TOPO_DUMP_FILE=FILE"},
    {{"<nvidia_smi_log"}, "the output of `nvidia-smi -q -x`", "Run `nvidia-smi topo -m`"},
    {{"GPU0", "Chipset not supported"},
     "the output of `nvidia-smi topo -p2p`",
     "Run `nvidia-smi topo -m`"},
    {{"GPU0", "CPU Affinity"},
     "a part of nvidia-smi's matrix, whose header is wrapped or not followed by its first row",
     "Save it whole with `nvidia-smi topo -m > FILE`"},
    {{"NIC Legend:"},
     "the end of nvidia-smi's matrix, without its header",
     "Save it whole with `nvidia-smi topo -m > FILE`"},
    {{"NVIDIA-SMI", "Driver Version"}, "nvidia-smi's list of GPUs", "Run `nvidia-smi topo -m`"},
    {{"Weight between two GPUs"}, "the output of `rocm-smi --showtopo`, which has no NICs"},
    {{"ACCESS TABLE", "WEIGHT TABLE"}, "the output of `amd-smi topology`, which has no NICs"},
    {{"<!DOCTYPE html"}, "a web page", "Download the raw file"},
    {{"<svg"}, "a picture"},
    {{"\x89PNG"}, "a picture"},
});

/// Whether a line starts as those of lspci do: "53:00.0 3D controller: ...".
bool has_lspci_line(std::string_view text) {
    return std::ranges::any_of(split(text, '\n'), [](std::string_view line) {
        const std::size_t blank = line.find(' ');
        return line.find(": ", blank) != std::string_view::npos &&
               PciAddress::parse(line.substr(0, blank));
    });
}

void refuse_port_reports(std::string_view text) {
    std::vector<std::string> warnings;
    std::vector<std::string> commands;
    for (const PortReport& report : find_port_reports(text, warnings)) {
        const std::string command = fmt::format("`{}`", report.command);
        if (std::ranges::count(commands, command) == 0) commands.push_back(command);
    }
    if (commands.empty()) return;
    throw Error(EINVAL,
                "this is the output of {}, which has no GPUs. Add that of `nvidia-smi topo -m` to "
                "the text, or run `fabtopo capture -o FILE` on that machine",
                in_words(commands));
}

}  // namespace

void refuse_other_file(std::string_view bytes) {
    const std::string_view start = bytes.substr(0, std::size_t{1} << 16U);
    const auto has = [&](std::string_view mark) {
        return start.find(mark) != std::string_view::npos;
    };
    for (const auto& [marks, what, advice] : other_files) {
        if (std::ranges::all_of(marks, has)) throw Error(EINVAL, "this is {}. {}", what, advice);
    }
    refuse_port_reports(start);
    if (has_lspci_line(start))
        throw Error(EINVAL, "this is the output of `lspci`, which has no tree. {}", record_it);
    // XML is read in any encoding.
    if ((start.starts_with("\xff\xfe") || start.starts_with("\xfe\xff")) && !has("<"))
        throw Error(EINVAL, "the file is in UTF-16; save it as UTF-8");
}

void refuse_other_folder(const std::filesystem::path& folder) {
    std::error_code error;
    if (std::filesystem::is_directory(folder / "sys/devices/system/cpu", error)) {
        throw Error(EINVAL,
                    "this is a copy of /sys, as hwloc-gather-topology makes. Turn it into XML with "
                    "`lstopo -i FOLDER --whole-io FILE.xml`; it has devices only if it was "
                    "gathered with --io");
    }
}

}  // namespace ft

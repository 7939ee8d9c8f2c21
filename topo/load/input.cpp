#include "topo/load/input.hpp"
#include "topo/formats/machine_bytes.hpp"

#include "topo/base/error.hpp"
#include "topo/base/file.hpp"
#include "topo/base/packed.hpp"
#include "topo/base/text.hpp"
#include "topo/formats/nccl.hpp"
#include "topo/formats/nccl_attributes.hpp"
#include "topo/formats/other_files.hpp"
#include "topo/formats/overlay.hpp"
#include "topo/formats/smi_paste.hpp"
#include "topo/formats/snapshot.hpp"
#include "topo/formats/xml.hpp"
#include "topo/load/helper.hpp"
#include "topo/load/live.hpp"
#include "topo/system/amd_links.hpp"
#include "topo/system/fabric_domains.hpp"

namespace ft {
namespace {

std::string file_title(const std::string& path) { return path == "-" ? "standard input" : path; }

void require_no_host(std::string_view host, HostUse use) {
    if (!host.empty() && use == HostUse::required)
        throw Error(EINVAL, "only NCCL XML and nvidia-smi's text have several hosts to pick from");
}

bool is_folder(const std::string& path) {
    std::error_code error;
    return path != "-" && std::filesystem::is_directory(path, error);
}

Kfd saved_kfd(const std::string& folder) {
    refuse_other_folder(folder);
    return Kfd::saved(folder);
}

/// Its links take the place of those that the machine has between AMD GPUs.
Machine with_kfd(Machine machine, const Kfd& kfd) {
    kfd.describe(machine);
    Interconnect& interconnect =
        machine.interconnect ? *machine.interconnect : machine.interconnect.emplace();
    std::erase_if(interconnect.links, [](const Link& link) { return link.kind == LinkKind::xgmi; });
    add_kfd_links(machine, kfd, interconnect);
    return machine;
}

/// hwloc aborts on some files that contradict themselves, and then the file is at fault.
Machine ask_hwloc(std::string_view xml) {
    try {
        return helper::ask(helper::Topic::hwloc_xml, {std::string(xml)}).machine();
    } catch (const Error& error) {
        if (error.code() != EIO) throw;
        throw Error(EINVAL, "hwloc cannot read the file: {}", error.what());
    }
}

Machine read_input(const std::string& path, std::string_view host, HostUse use) {
    if (!is_folder(path)) return read_recording(read_file(path), host, use);
    require_no_host(host, use);
    const Kfd kfd = saved_kfd(path);
    return with_kfd(kfd.machine(), kfd);
}

/// Runs a reader. If it fails on a file of a kind that we know and do not read, that is the Error.
template <typename Read>
auto naming_other_files(std::string_view bytes, Read read) {
    try {
        return read();
    } catch (const Error&) {
        refuse_other_file(bytes);
        throw;
    }
}

bool is_whole_xml(std::string_view bytes) {
    try {
        const XmlFile file(bytes);
        const std::string_view root = file.root().name();
        return root == "topology" || root == nccl::root_element;
    } catch (const Error&) {
        return false;
    }
}

/// A comment in XML may quote the matrix, and a report with a matrix may quote some XML.
std::vector<smi::Matrix> matrices_in(std::string_view bytes) {
    const auto has = [&](const char* mark) { return bytes.find(mark) != std::string_view::npos; };
    if (looks_like_snapshot(bytes) && has("\"machine\"")) return {};
    if ((has("</system>") || has("</topology>")) && (!has("CPU Affinity") || is_whole_xml(bytes)))
        return {};
    return smi::find_matrices(bytes);
}

std::size_t matrix_of_host(const std::vector<smi::Matrix>& matrices, std::string_view host,
                           HostUse use) {
    if (matrices.size() == 1 && (host.empty() || use == HostUse::if_several)) return 0;
    const auto place = parse_integer<std::size_t>(host);
    if (place && *place < matrices.size()) return *place;
    throw Error(EINVAL, "the text has {} {} of nvidia-smi; --host takes a place from 0",
                matrices.size(), matrices.size() == 1 ? "matrix" : "matrices");
}

}  // namespace

Machine read_recording(std::string_view bytes, std::string_view host, HostUse use) {
    refuse_if_packed(bytes);
    if (const auto matrices = matrices_in(bytes); !matrices.empty())
        return smi::machine_in(bytes, matrices, matrix_of_host(matrices, host, use));
    if (looks_like_snapshot(bytes)) {
        require_no_host(host, use);
        if (bytes.find("\"snapshot\"") == std::string_view::npos) refuse_other_file(bytes);
        Machine machine = read_snapshot(bytes);
        if (!machine.interconnect) machine.interconnect.emplace();  // never this host's links
        return machine;
    }
    const XmlFile file = naming_other_files(bytes, [&] { return XmlFile(bytes); });
    const std::string_view root = file.root().name();
    if (root == "topology") {
        require_no_host(host, use);
        return ask_hwloc(bytes);
    }
    if (root == nccl::root_element) {
        const bool picks = use == HostUse::required || nccl::has_several_hosts(file.root());
        return read_nccl(file.root(), picks ? host : "");
    }
    refuse_other_file(bytes);
    throw Error(EINVAL,
                "it starts with <{:.60}>; hwloc XML starts with <topology>, and NCCL topology XML "
                "with <system>",
                root);
}

Machine discover(const std::string& input, const fi_info* infos, const Log& log,
                 std::string_view host, HostUse use) {
    if (input.empty()) return discover_live(infos, "off", log).machine;
    log.write(LogLevel::debug, "reading the recording {}", input);
    Machine machine = about(file_title(input), [&] { return read_input(input, host, use); });
    if (infos == nullptr) return machine;
    return helper::ask(helper::Topic::recorded_nics,
                       {machine_to_bytes(machine), pack_fabric_devices(fabric_devices_in(infos))})
        .machine();
}

OverlayFile::OverlayFile(std::string path) : path_(std::move(path)) {
    if (is_folder(path_)) return;
    about(file_title(path_), [&] {
        xml_ = read_file(path_);
        has_several_hosts_ = overlay_has_several_hosts(*xml_);
    });
}

Machine OverlayFile::applied_to(Machine machine, std::string_view host) const {
    return about(file_title(path_), [&] {
        return xml_ ? apply_overlay(std::move(machine), *xml_, has_several_hosts_ ? host : "")
                    : with_kfd(std::move(machine), saved_kfd(path_));
    });
}

}  // namespace ft

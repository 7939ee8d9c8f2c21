#include "core/export/presets.hpp"

#include <pwd.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <filesystem>
#include <system_error>

#include <fmt/format.h>

#include "config.h"
#include "topo/base/error.hpp"
#include "topo/base/file.hpp"
#include "topo/base/libfabric.hpp"
#include "topo/base/settings.hpp"
#include "topo/base/text.hpp"

namespace ft {
namespace {

namespace fs = std::filesystem;

/// Empty for a file that cannot be read, which the libraries skip too.
std::string conf_text(const fs::path& file) {
    std::error_code failure;
    if (!fs::is_regular_file(file, failure)) return {};
    try {
        return read_file(fs::path(".") / file);
    } catch (const Error&) {
        return {};
    }
}

std::vector<std::string> conf_lines(std::string_view text) {
    std::vector<std::string> lines(1);
    for (const char letter : text) {
        if (letter == '\n') {
            lines.emplace_back();
        } else if (letter != '\r') {
            lines.back() += letter;
        }
    }
    return lines;
}

/// The folder "etc" beside that of the library, if a search path has the library.
fs::path etc_beside(const char* library, const std::string& first_folder = "") {
    const std::string folders =
        first_folder + ":" + environment("LD_LIBRARY_PATH").value_or("") + ":" HELPER_LIBRARY_PATH;
    for (const fs::path folder : split(folders, ':')) {
        std::error_code failure;
        if (fs::exists(folder / library, failure)) return (folder / "../etc").lexically_normal();
    }
    return {};
}

/// The home folder in the user database, under `root`. Empty if there is none.
fs::path home_of_account(const std::string& root) {
    passwd entry{};
    passwd* found = nullptr;
    std::array<char, 16384> strings{};
    getpwuid_r(getuid(), &entry, strings.data(), strings.size(), &found);
    return found == nullptr ? fs::path() : fs::path(root + found->pw_dir).lexically_normal();
}

/// Empty if the folder is.
fs::path file_in(const fs::path& folder, const char* name) {
    return folder.empty() ? fs::path() : folder / name;
}

}  // namespace

Assignments read_plain_conf(std::string_view text) {
    Assignments found;
    for (const std::string& line : conf_lines(text)) {
        if (const std::size_t cut = line.find('='); cut != std::string::npos)
            found.emplace_back(line.substr(0, cut), Preset{line.substr(cut + 1)});
    }
    return found;
}

Assignments read_ini_conf(std::string_view text) {
    if (text.starts_with("\xef\xbb\xbf")) text.remove_prefix(3);
    Assignments found;
    bool is_conditional = false;
    for (const std::string& whole : conf_lines(text)) {
        const std::string_view line =
            trim(std::string_view(whole).substr(0, std::min(whole.find(" ;"), whole.find("\t;"))));
        if (line.starts_with('[')) is_conditional = false;
        const std::size_t cut = line.find_first_of("=:");
        if (cut == std::string_view::npos) continue;
        const std::string name(trim(line.substr(0, cut)));
        if (name == "CPU vendor" || name == "CPU model" || name == "Product name")
            is_conditional = true;
        found.emplace_back(name, Preset{.value = std::string(trim(line.substr(cut + 1))),
                                        .is_conditional = is_conditional});
    }
    return {found.rbegin(), found.rend()};
}

std::string Preset::text(const std::string& name) const {
    return fmt::format("{}={}{}{}", name, value, file.empty() ? "" : " in ", file);
}

Presets::Presets(const Machine& machine) : own_(OwnVariables::from_environment()) {
    const auto folder_in = [](const char* name) { return environment(name).value_or(""); };
    const fs::path etc = fs::path(folder_in("HWLOC_FSROOT") + "/etc").lexically_normal();
    const fs::path home = folder_in("HOME");
    // The first file to set a variable wins, unless it does so only on a condition.
    const auto read = [&](std::string_view prefix, Assignments (*reader)(std::string_view),
                          std::initializer_list<fs::path> files) {
        for (const fs::path& file : files) {
            for (auto& [name, preset] : reader(conf_text(file))) {
                if (!name.starts_with(prefix)) continue;
                preset.file = file;
                Preset& known = in_files_.try_emplace(name, preset).first->second;
                if (known.is_conditional && !preset.is_conditional) known = preset;
            }
        }
    };
    const auto read_collectives = [&](const char* users, const char* sites) {
        if (const fs::path named = folder_in("NCCL_CONF_FILE"); !named.empty()) {
            read("NCCL_", read_plain_conf, {named});
        } else {
            // RCCL and NCCL before 2.30 ignore HOME, which a job or a container may change.
            const fs::path account = home_of_account(folder_in("HWLOC_FSROOT"));
            read("NCCL_", read_plain_conf, {file_in(home, users), file_in(account, users)});
        }
        read("NCCL_", read_plain_conf, {etc / sites});
    };
    const std::size_t amd = machine.count_accelerators(Vendor::amd);
    if (amd == 0 || machine.count_accelerators(Vendor::nvidia) > 0)
        read_collectives(".nccl.conf", "nccl.conf");
    if (amd > 0) read_collectives(".rccl.conf", "rccl.conf");
    const fs::path ucx_etc = etc_beside("libucs.so.0");  // older versions have no folder in it
    read("UCX_", read_ini_conf,
         {"ucx.conf", file_in(folder_in("UCX_CONFIG_DIR"), "ucx.conf"), file_in(home, "ucx.conf"),
          file_in(ucx_etc, "ucx/ucx.conf"), file_in(ucx_etc, "ucx.conf"), etc / "ucx/ucx.conf"});
    read("NVSHMEM_", read_ini_conf,
         {folder_in("NVSHMEM_CONF_FILE"), file_in(home, ".nvshmem.conf"), etc / "nvshmem.conf"});
    const fs::path libfabric = loaded_libfabric_file();
    read("FI_", read_plain_conf,
         {file_in(etc_beside("libfabric.so.1", libfabric.parent_path()), "libfabric.conf"),
          etc / "libfabric.conf"});
}

std::optional<Preset> Presets::find(const std::string& name) const {
    const auto in_file = in_files_.find(name);
    const bool has_file = in_file != in_files_.end();
    // Only NVSHMEM prefers its files to the environment.
    const auto value = environment(name.c_str());
    if (value && !own_.has(name) && !(has_file && name.starts_with("NVSHMEM_")))
        return Preset{*value};
    return has_file ? std::optional(in_file->second) : std::nullopt;
}

}  // namespace ft

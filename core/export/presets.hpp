// What a user or a site has set for the libraries: in the environment, or in the files that NCCL,
// RCCL, UCX, NVSHMEM and libfabric read. Each file is read by its library's rules.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "core/export/own_variables.hpp"
#include "topo/model/machine.hpp"

namespace ft {

struct Preset {
    std::string value;
    std::string file{};  ///< Empty for the environment.
    /// It is in a section of ucx.conf for some processors or products, which only UCX can tell.
    bool is_conditional = false;

    /// "NAME=value", with " in FILE" where there is one.
    [[nodiscard]] std::string text(const std::string& name) const;
};

/// A file's variables by name. Of several with one name, the first counts.
using Assignments = std::vector<std::pair<std::string, Preset>>;

/// NCCL, RCCL and libfabric cut a line at its first "=" and trim nothing, so a comment or an
/// indented line sets none of their variables.
Assignments read_plain_conf(std::string_view text);

/// An INI file, as UCX has, in which a later line wins.
Assignments read_ini_conf(std::string_view text);

class Presets {
public:
    /// The machine's GPUs decide between NCCL's files and RCCL's.
    explicit Presets(const Machine& machine);

    /// The value that the library would take. What fabtopo itself has set is none.
    [[nodiscard]] std::optional<Preset> find(const std::string& name) const;

private:
    OwnVariables own_;
    std::map<std::string, Preset> in_files_;
};

}  // namespace ft

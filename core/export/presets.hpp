// What a user or a site has set for the libraries: in the environment, or in the files that NCCL,
// RCCL, UCX, NVSHMEM and libfabric read. Each file is read by its library's rules.
#pragma once

#include <map>
#include <optional>
#include <string>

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

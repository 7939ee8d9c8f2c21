// The environment variables that keep UCX, NCCL, NVSHMEM and libfabric on given rails.
#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "core/export/presets.hpp"
#include "core/launch/process.hpp"
#include "core/topology.hpp"

namespace ft {

struct Variable {
    const char* name;
    std::string value;
    const char* rival = nullptr;      ///< Another variable that makes the same choice.
    std::vector<NicId> nics{};        ///< Those that a user's list in its place should select.
    bool is_per_task = false;         ///< Those are one task's rails, and not all the host's.
    const char* otherwise = nullptr;  ///< For a switch: what happens under another value.
};

struct Variables {
    std::vector<Variable> list{};
    std::vector<std::string> warnings{};       ///< What a library's syntax cannot say.
    std::vector<std::string> host_warnings{};  ///< Those that are the same in all tasks of a host.
    std::vector<std::string> notes{};          ///< Why a variable is left out, where that is usual.
    std::map<std::string, Preset> kept{};      ///< What a user or a site has set, even to nothing.
    std::vector<std::string> unset{};          ///< What fabtopo has set before, and sets no longer.
};

/// Which variables name only the given rails. The others list all the rails of the host.
enum class Narrowing {
    /// Only UCX's. NCCL, also through libfabric, needs the same NICs in all ranks of a host, and
    /// NVSHMEM hangs if some ranks of a job have one NIC and others have more.
    safe,
    per_rank,  ///< All of them.
};

/// The variables for a process that has `rails`, which are those of `choices` if it has any.
/// `libfabric` is the version, as fi_version() gives it, whose syntax to use.
Variables nic_variables(const Topology& topology, const std::vector<NicId>& rails,
                        Narrowing narrowing, std::uint32_t libfabric,
                        const std::vector<Choice>& choices = {});

/// The same, for the libfabric of this machine.
Variables nic_variables(const Topology& topology, const std::vector<NicId>& rails,
                        Narrowing narrowing = Narrowing::safe,
                        const std::vector<Choice>& choices = {});

/// The NICs' devices, each once, and their ports as in "mlx5_0:1".
std::vector<std::string> device_names(const Topology& topology, const std::vector<NicId>& nics);
std::vector<std::string> port_names(const Topology& topology, const std::vector<NicId>& nics);

/// Why no library's list of NICs can hold this name, as "has no name in this recording". Null if
/// they can.
const char* flaw_of_name(const std::string& name);

}  // namespace ft

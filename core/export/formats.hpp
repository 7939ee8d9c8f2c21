// The table of the formats that `fabtopo export` writes. Each is in the file of its name.
#pragma once

#include <array>
#include <optional>
#include <string>
#include <vector>

#include "core/export/variables.hpp"
#include "core/json.hpp"
#include "core/topology.hpp"

namespace ft {

struct ExportRequest {
    std::optional<std::string> gpu{};
    std::optional<std::string> address_map{};  ///< A file's name.
    Narrowing narrowing = Narrowing::safe;
};

struct Export {
    std::string text;
    std::vector<std::string> warnings{};
    Json json{};  ///< The same for a script, if the format has JSON.
};

using MakeExport = Export(const Topology&, const ExportRequest&);
MakeExport export_env, export_nccl, export_rccl, export_mooncake, export_vllm, export_sglang,
    export_lnx, export_gres;

struct ExportFormat {
    const char* name;
    MakeExport* make;
    bool takes_gpu = false;  ///< And the narrowing.
    bool takes_address_map = false;
    bool has_json = false;
};

inline constexpr auto export_formats = std::to_array<ExportFormat>({
    {.name = "env", .make = export_env, .takes_gpu = true, .has_json = true},
    {.name = "nccl", .make = export_nccl, .takes_address_map = true},
    {.name = "rccl", .make = export_rccl, .takes_address_map = true},
    {.name = "mooncake", .make = export_mooncake, .has_json = true},
    {.name = "vllm", .make = export_vllm, .has_json = true},
    {.name = "sglang", .make = export_sglang, .has_json = true},
    {.name = "lnx", .make = export_lnx, .takes_gpu = true, .has_json = true},
    {.name = "gres", .make = export_gres},
});

}  // namespace ft

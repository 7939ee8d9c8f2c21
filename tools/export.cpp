#include <algorithm>

#include "core/export/formats.hpp"
#include "tools/subcommands.hpp"
#include "topo/base/error.hpp"
#include "topo/base/text.hpp"

namespace ft::tools {
namespace {

/// Those that have the trait, or all.
std::string list_formats(const char* separator, bool ExportFormat::*trait = nullptr) {
    std::vector<std::string> names;
    for (const ExportFormat& format : export_formats) {
        if (trait == nullptr || format.*trait) names.emplace_back(format.name);
    }
    return join(names, separator);
}

class ExportCommand : public Subcommand {
    void declare(Options& options) override {
        options.required("format", name_, "FORMAT", list_formats(", ").c_str());
        declare_gpu(options, request_.gpu);
        declare_per_rank(options, per_rank_);
        declare_output(options, output_);
        options.optional("--address-map", request_.address_map, "FILE",
                         "With nccl or rccl: lines of HOST=GUEST addresses");
    }

    int run(const Invocation& invocation) override {
        const std::string name = lower(name_);
        const auto* const format = std::ranges::find(export_formats, name, &ExportFormat::name);
        if (format == export_formats.end())
            throw Error(EINVAL, "there is no format '{}'; choose from {}", name_,
                        list_formats(", "));
        if (request_.address_map && !format->takes_address_map) {
            throw Error(EINVAL, "--address-map goes with export {}",
                        list_formats(" or ", &ExportFormat::takes_address_map));
        }
        if ((request_.gpu || per_rank_) && !format->takes_gpu) {
            throw Error(EINVAL, "export {} covers the whole machine; drop {}", name,
                        request_.gpu ? "--gpu" : "--per-rank");
        }
        if (invocation.json && !format->has_json)
            throw Error(EINVAL, "export {} has no JSON", name);

        if (per_rank_) request_.narrowing = Narrowing::per_rank;
        const Topology topology = open_afresh(invocation);
        print_warnings_of(topology);
        const Export result = format->make(topology, request_);
        print_warnings(result.warnings);
        write_output(output_, invocation.json ? json_document(result.json) : result.text);
        return exit_done;
    }

    std::string name_;
    ExportRequest request_;
    bool per_rank_ = false;
    std::optional<std::string> output_;
};

}  // namespace

std::unique_ptr<Subcommand> make_export_command() { return std::make_unique<ExportCommand>(); }

}  // namespace ft::tools

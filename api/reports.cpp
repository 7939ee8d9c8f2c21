#include "core/reports.hpp"

#include <utility>

#include <fabtopo/reports.h>

#include "api/handle.hpp"
#include "api/sized.hpp"
#include "api/status.hpp"
#include "topo/base/text.hpp"

namespace {

/// The public struct, with the storage that it points into.
struct PublishedText : fabtopo_text {
    explicit PublishedText(ft::TextReport report) : fabtopo_text(), source(std::move(report)) {
        for (std::string& warning : source.warnings) {
            warning = ft::printable(warning);
            lines.push_back(warning.c_str());
        }
        text = source.text.c_str();
        length = source.text.size();
        warning_count = lines.size();
        warnings = lines.data();
    }

    ft::TextReport source;
    std::vector<const char*> lines;
};

ft::ReportRequest report_request_of(const fabtopo& topology, const fabtopo_text_options& options) {
    constexpr unsigned known = FABTOPO_TEXT_JSON | FABTOPO_TEXT_PER_RANK | FABTOPO_TEXT_PROBE |
                               FABTOPO_TEXT_KEEP_IDENTIFIERS;
    if ((options.flags & ~known) != 0)
        throw ft::Error(FI_EBADFLAGS, "fabtopo_text_report: unknown flags {:#x}", options.flags);
    const auto has = [&](unsigned flag) { return (options.flags & flag) != 0; };
    ft::ReportRequest request{.json = has(FABTOPO_TEXT_JSON),
                              .per_rank = has(FABTOPO_TEXT_PER_RANK),
                              .probe = has(FABTOPO_TEXT_PROBE),
                              .keep_identifiers = has(FABTOPO_TEXT_KEEP_IDENTIFIERS),
                              .gpu = ft::given(options.gpu),
                              .address_map = ft::given(options.address_map),
                              .skip = ft::given(options.skip)};
    if (options.timeout_ms != 0) request.timeout = std::chrono::milliseconds(options.timeout_ms);
    if (options.expected != nullptr) request.expected = &options.expected->topology;
    if (options.rails != nullptr) {
        if (const int status = topology.check_set(*options.rails))
            throw ft::Error(-status, "{}", fabtopo_last_error());
        request.rails = topology.ids_of(*options.rails);
    }
    return request;
}

int bind_for(const char* function, const fabtopo* topology, const char* gpu, unsigned flags,
             const fabtopo_text** report) {
    if (report != nullptr) *report = nullptr;
    if (const int status = ft::require_arguments(function, topology)) return status;
    if ((flags & ~FABTOPO_BIND_OWN_CPUS) != 0)
        return ft::fail(FI_EBADFLAGS, "{}: unknown flags {:#x}", function, flags);
    return ft::guarded([&] {
        ft::TextReport made = ft::bind_as_run(topology->topology, ft::given(gpu),
                                              flags != 0 ? ft::CpuScope::own : ft::CpuScope::near);
        if (report != nullptr) *report = new PublishedText(std::move(made));
    });
}

}  // namespace

void fabtopo_text_free(const fabtopo_text* text) { delete static_cast<const PublishedText*>(text); }

int fabtopo_text_report(const fabtopo* topology, const char* name,
                        const fabtopo_text_options* options, const fabtopo_text** report) {
    if (const int status = ft::begin_call(__func__, report, topology, name)) return status;
    return ft::guarded([&] {
        const auto request =
            report_request_of(*topology, ft::read_sized(options, "fabtopo_text_options"));
        *report = new PublishedText(ft::make_report(topology->topology, name, request));
    });
}

int fabtopo_bind(const fabtopo* topology, const char* gpu, const fabtopo_text** report) {
    return bind_for(__func__, topology, gpu, 0, report);
}

int fabtopo_bind_with(const fabtopo* topology, const char* gpu, unsigned flags,
                      const fabtopo_text** report) {
    return bind_for(__func__, topology, gpu, flags, report);
}

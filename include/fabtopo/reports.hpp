// C++17 over <fabtopo/reports.h>, whose comments are the reference.
#ifndef FABTOPO_REPORTS_HPP
#define FABTOPO_REPORTS_HPP

#include <memory>
#include <string>
#include <vector>

#include <fabtopo/reports.h>
#include <fabtopo/topology.hpp>

namespace fabtopo_cxx {

struct TextOptions : fabtopo_text_options {
    TextOptions() : fabtopo_text_options() { size = sizeof(fabtopo_text_options); }
};

struct Text {
    std::string text;
    std::vector<std::string> warnings;
};

namespace detail {

inline Text take_text(const fabtopo_text* given) {
    const std::unique_ptr<const fabtopo_text, void (*)(const fabtopo_text*)> owned(
        given, fabtopo_text_free);
    return {std::string(owned->text, owned->length),
            std::vector<std::string>(owned->warnings, owned->warnings + owned->warning_count)};
}

}  // namespace detail

inline Text text_report(const Topology& topology, const char* name,
                        const TextOptions& options = {}) {
    return detail::take_text(
        detail::call<const fabtopo_text*>(fabtopo_text_report, topology.get(), name, &options));
}

inline Text bind_process(const Topology& topology, const char* gpu = nullptr, unsigned flags = 0) {
    return detail::take_text(
        detail::call<const fabtopo_text*>(fabtopo_bind_with, topology.get(), gpu, flags));
}

}  // namespace fabtopo_cxx

#endif

#include <fabtopo/fabtopo.h>

#include "api/handle.hpp"
#include "api/sized.hpp"
#include "api/status.hpp"
#include "config.h"
#include "core/surveyed.hpp"

namespace {

using ft::given;

ft::Request request_of(const fabtopo_options& options) {
    ft::Request request{
        .input = given(options.input),
        .overlay = given(options.overlay),
        .provider = given(options.provider),
        .include = given(options.include),
        .exclude = given(options.exclude),
        .pin = given(options.pin),
        .scope = given(options.scope),
        .survey = given(options.survey),
        .wiring = given(options.wiring),
        .cache = options.cache != nullptr && *options.cache == '\0' ? "off" : given(options.cache),
        .host = given(options.host),
        .accelerator = given(options.accelerator),
        .infos = options.infos};
    if (options.host_gbps != 0) request.host_gbps = fmt::format("{}", options.host_gbps);
    const auto level = static_cast<unsigned>(options.log_level);
    if (level > FABTOPO_LOG_DEBUG) throw ft::Error(FI_EINVAL, "{} is not a log level", level);
    if (level != FABTOPO_LOG_DEFAULT) {
        request.log_level = static_cast<ft::LogLevel>(level - FABTOPO_LOG_OFF);
    }
    if (options.log != nullptr) {
        request.log_sink = [log = options.log, context = options.log_context](
                               ft::LogLevel level, const std::string& line) {
            log(context, static_cast<fabtopo_log_level>(static_cast<int>(level) + FABTOPO_LOG_OFF),
                line.c_str());
        };
    }
    return request;
}

}  // namespace

const char* fabtopo_version() { return PACKAGE_VERSION; }

int fabtopo_open(const fabtopo_options* options, fabtopo** topology) {
    if (const int status = ft::begin_call(__func__, topology)) return status;
    return ft::guarded([&] {
        const fabtopo_options known = ft::read_sized(options, "fabtopo_options");
        *topology = new fabtopo(ft::open_topology(request_of(known)));
    });
}

void fabtopo_close(fabtopo* topology) {
    const ft::NoCancellation no_cancellation;
    delete topology;
}

int fabtopo_is_current(const fabtopo* topology, int* current) {
    if (const int status = ft::begin_call(__func__, current, topology)) return status;
    const auto& origin = topology->topology.live;
    return ft::guarded([&] {
        *current =
            !origin || (origin->is_current() && ft::has_same_links(topology->topology)) ? 1 : 0;
    });
}

const char* fabtopo_warning(const fabtopo* topology, size_t index) {
    if (topology == nullptr || index >= topology->topology.warnings.size()) return nullptr;
    return topology->topology.warnings[index].c_str();
}

const char* fabtopo_provider(const fabtopo* topology) {
    if (topology == nullptr || !topology->topology.plan.fabric) return nullptr;
    return ft::name_of(topology->topology.plan.fabric->provider);
}

// The open: from options and variables to a machine with its plan.
#pragma once

#include <chrono>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "topo/base/lazy.hpp"
#include "topo/base/log.hpp"
#include "topo/load/input.hpp"
#include "topo/load/live.hpp"
#include "topo/model/machine.hpp"
#include "topo/plan/plan.hpp"

struct fi_info;

namespace ft {

/// What the caller of the library or of the command asks for. A setting that is not given here
/// comes from its variable.
struct Request {
    std::optional<std::string> input{};
    std::optional<std::string> overlay{};
    std::optional<std::string> provider{};
    std::optional<std::string> include{};
    std::optional<std::string> exclude{};
    std::optional<std::string> pin{};
    std::optional<std::string> scope{};
    std::optional<std::string> survey{};
    std::optional<std::string> wiring{};
    std::optional<std::string> host_gbps{};
    std::optional<std::string> cache{};
    std::optional<std::string> host{};  ///< Picks one of several in the input, overlay or survey.
    std::optional<std::string> accelerator{};  ///< This process's.
    std::optional<std::chrono::milliseconds> timeout{};
    std::optional<LogLevel> log_level{};
    Log::Sink log_sink{};
    const fi_info* infos = nullptr;
    std::optional<OverlayFile> overlay_file{};  ///< What `overlay` names, once it has been read.
    std::optional<Machine> machine{};           ///< Takes the place of discovery.
};

/// A machine with its plan.
struct Topology {
    Machine machine;
    Filters filters;  ///< The settings with which the plan was made.
    Plan plan;
    std::vector<std::string> warnings;
    Log log;
    std::optional<Origin> live;  ///< Only of the machine that we run on, and no recording.
    std::optional<std::string> named_accelerator;  ///< The option, which wins over the variable.
    std::string cache;  ///< The value of FABTOPO_CACHE, or of the option.
    /// The marks of the links whose findings in a survey still held at the open.
    std::vector<std::pair<NicId, std::string>> link_marks;

    /// The links between accelerators. On the live machine the first call reads them.
    [[nodiscard]] const Interconnect& interconnect() const;

    /// A NIC's name in the plan, else its address; with the port where its device has several.
    [[nodiscard]] std::string label(NicId id) const;
    [[nodiscard]] std::vector<std::string> labels(const std::vector<NicId>& ids) const;
    /// The libfabric domain of a NIC under the plan's provider for it, or null.
    [[nodiscard]] const char* domain(NicId id, Endpoint endpoint) const noexcept;
    /// Whether an entry of fi_getinfo() opens that NIC under the plan's provider for it.
    [[nodiscard]] bool is_on(const fi_info& info, NicId id) const;
    /// The same for what device_of() says of the entry, which is quicker for many NICs.
    [[nodiscard]] bool is_on(const std::pair<Provider, std::string>& device, NicId id) const;

private:
    std::shared_ptr<Lazy<Interconnect>> live_links_ = std::make_shared<Lazy<Interconnect>>();
};

/// Reads the overlay, which may come from a pipe, so that copies of the request can share it.
void read_overlay_once(Request& request);

Topology open_topology(Request request);

/// A machine's plan for one provider, whatever the variables and filters say.
Topology plan_all_nics(Machine machine, const std::string& provider);

}  // namespace ft

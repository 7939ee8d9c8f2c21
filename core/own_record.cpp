#include "core/own_record.hpp"

#include <sys/utsname.h>

#include <algorithm>
#include <filesystem>

#include "core/details.hpp"
#include "core/launch/process.hpp"
#include "core/transfer/rail_owner.hpp"
#include "core/transfer/rail_sets.hpp"
#include "topo/base/error.hpp"
#include "topo/base/file.hpp"
#include "topo/base/settings.hpp"
#include "topo/base/text.hpp"

namespace ft {
namespace {

/// Two hosts may have one name, and two pods on one host have two. The boot id is the kernel's.
void identify_host(const RecordRequest& request, cluster::Record& record) {
    record.host = trim(resolve(Setting::host_id, request.host_id));
    if (record.host.empty()) record.host = request.recorded_host.value_or("");
    if (!record.host.empty()) return;
    constexpr const char* boot_id = "/proc/sys/kernel/random/boot_id";
    record.host = read_attribute(boot_id);
    if (record.host.empty())
        throw Error(ENODATA, "cannot read {}; set {}", boot_id, name_of(Setting::host_id));
    if (utsname names{}; uname(&names) == 0) record.hostname = printable(names.nodename);
}

void describe_accelerator(const Topology& topology, Slice slice, cluster::Record& record) {
    const Accelerator& accelerator = topology.machine.accelerators[slice.accelerator];
    record.pci = accelerator.pci;
    record.partition = slice.partition;
    record.model = model_name(topology.machine, accelerator);
    const Platform platform = platform_of(accelerator.vendor);
    record.platform = platform.name;
    record.platform_version = printable(platform.version);

    const auto& fabrics = topology.interconnect().fabrics;
    const auto found = fabrics.find(accelerator.pci);
    if (found == fabrics.end()) return;
    if (found->second.state == FabricState::ready) {
        record.fabric = found->second.id;
    } else {
        topology.log.write(LogLevel::warn, "{} counts as outside any fabric: its state is '{}'",
                           accelerator.pci.text(), printable(found->second.detail));
    }
}

}  // namespace

std::optional<std::string> host_of_recording(const std::string& file, const std::string& picked) {
    namespace fs = std::filesystem;
    std::error_code error;
    if (file == "-" || !(fs::is_regular_file(file, error) || fs::is_directory(file, error)))
        return std::nullopt;
    const fs::path path = fs::canonical(file, error);
    if (error) return std::nullopt;
    const std::string host = printable(path.string() + (picked.empty() ? "" : "#" + picked));
    return host.substr(host.size() - std::min(host.size(), cluster::max_text_bytes));
}

cluster::Record own_record(const Topology& topology, const RecordRequest& request) {
    if (request.ranks && request.rank >= *request.ranks) {
        throw Error(EINVAL, "there is no rank {} in a job of {}", request.rank,
                    counted(*request.ranks, "rank"));
    }
    cluster::Record record{.rank = request.rank, .ranks = request.ranks};
    identify_host(request, record);

    const std::optional<Slice> slice = request.slice ? request.slice : slice_of_process(topology);
    if (slice) describe_accelerator(topology, *slice, record);
    if (request.recorded_host) record.platform_version.clear();  // it is this machine's

    const RailOwner owner = owner_of_process(topology, slice);
    std::vector<NicId> rails = rails_of(topology.plan, owner, request.closest);
    rails.resize(std::min(rails.size(), cluster::max_rails));
    cluster::RailOffer offer = RailSets(topology).describe(owner, rails);
    record.rails = std::move(offer.rails);
    record.backups = std::move(offer.backups);
    record.wiring = offer.wiring;

    about("this rank's record", [&] {
        cluster::Record parsed;
        cluster::parse_record(cluster::record_line(record), parsed);
    });
    return record;
}

}  // namespace ft

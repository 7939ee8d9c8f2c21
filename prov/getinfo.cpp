#include "prov/getinfo.hpp"

#include <algorithm>
#include <atomic>
#include <cstdlib>
#include <string>
#include <tuple>
#include <utility>
#include <vector>

#include "prov/machine.hpp"
#include "prov/module.hpp"

namespace ft::prov {
namespace {

/// A list taken apart: each owns one entry.
using Entries = std::vector<Infos>;

thread_local bool listing = false;

Entries take_apart(Infos list) {
    Entries entries;
    while (list) {
        Infos rest(std::exchange(list->next, nullptr));
        entries.push_back(std::exchange(list, std::move(rest)));
    }
    return entries;
}

fi_info* put_together(Entries entries) noexcept {
    fi_info* list = nullptr;
    for (; !entries.empty(); entries.pop_back()) {
        entries.back()->next = list;
        list = entries.back().release();
    }
    return list;
}

/// libfabric puts tcp's own RDM endpoints (net's, in 1.17) before those through rxm, but not for
/// unfiltered queries, nor once our name is on them.
void lift_native_rdm(Entries& entries) {
    for (const std::string core : {"tcp", "net"}) {
        const auto is_rdm_of = [](const std::string& stack) {
            return [stack](const Infos& entry) {
                return stack_of(*entry) == stack && entry->ep_attr->type == FI_EP_RDM;
            };
        };
        std::stable_partition(std::ranges::find_if(entries, is_rdm_of(core + ";ofi_rxm")),
                              entries.end(), is_rdm_of(core));
    }
}

std::string_view bytes_of(const void* data, std::size_t length) {
    return data != nullptr ? std::string_view(static_cast<const char*>(data), length) : "";
}

std::string_view name_or_empty(const char* name) { return name != nullptr ? name : ""; }

/// What two answers for the same endpoint have in common.
auto endpoint_key(const fi_info& info) {
    return std::tuple(stack_of(info), name_or_empty(info.fabric_attr->name),
                      name_or_empty(info.domain_attr->name), info.ep_attr->type,
                      info.ep_attr->protocol, info.addr_format,
                      bytes_of(info.src_addr, info.src_addrlen),
                      bytes_of(info.dest_addr, info.dest_addrlen));
}

/// Whether `offer` has device memory and all that `plain` has, and demands nothing more than the
/// program accepts.
bool only_adds_hmem(const fi_info& offer, const fi_info& plain, std::uint64_t mode, int mr_mode) {
    return endpoint_key(offer) == endpoint_key(plain) &&
           ((plain.caps | FI_HMEM) & ~offer.caps) == 0 &&
           (offer.mode & ~(plain.mode | mode)) == 0 &&
           (offer.domain_attr->mr_mode & ~(plain.domain_attr->mr_mode | mr_mode)) == 0;
}

/// Entry by entry, so that cores without FI_HMEM stay in the list.
void add_hmem(const Query& query, fi_info& hints, Entries& entries) {
    // Without caps, each core already offers all that it has.
    if (hints.caps == 0 || (hints.caps & FI_HMEM) != 0 || hints.domain_attr == nullptr) return;
    // Some cores leave a demand out of their answer if the hints do not offer it.
    const int accepted = hints.domain_attr->mr_mode;
    hints.domain_attr->mr_mode |= FI_MR_HMEM;
    hints.caps |= FI_HMEM;
    if (hints.tx_attr != nullptr && hints.tx_attr->caps != 0) hints.tx_attr->caps |= FI_HMEM;
    if (hints.rx_attr != nullptr && hints.rx_attr->caps != 0) hints.rx_attr->caps |= FI_HMEM;
    Infos list;
    if (core_getinfo(query, &hints, list) != 0) return;

    Entries offers = take_apart(std::move(list));
    for (Infos& entry : entries) {
        const auto offer = std::ranges::find_if(offers, [&](const Infos& next) {
            return next && only_adds_hmem(*next, *entry, hints.mode, accepted);
        });
        if (offer != offers.end()) entry = std::move(*offer);
    }
}

bool is_on(const char* setting) {
    int value = 0;
    return fi_param_get(&self(), setting, &value) == 0 && value != 0;
}

/// Programs and libfabric's own layers ask many times, and one line tells all.
void report_once(const std::string& line) {
    static constinit std::atomic<bool> reported = false;
    if (!reported.exchange(true)) report_failure(line);
}

/// If the rails cannot be told, no entry is known to be on one, so ONLY_RAILS leaves none.
void put_rails_first(const fabtopo* machine, fi_info** list) {
    const fabtopo_rails* rails = nullptr;
    const bool only_rails = is_on("only_rails");
    if (machine != nullptr &&
        (!is_on("closest") || fabtopo_process_rails(machine, FABTOPO_CLOSEST, &rails) == 0) &&
        fabtopo_sort_infos(machine, rails, only_rails ? FABTOPO_SORT_ONLY_RAILS : 0, list) == 0) {
        if (*list == nullptr) {
            FI_WARN(
                &self(), FI_LOG_CORE,
                "FI_OFI_FABTOPO_ONLY_RAILS leaves nothing: no entry is on this process's rails\n");
        }
        return;
    }
    const std::string why = machine != nullptr ? fabtopo_last_error() : "there is no topology";
    if (only_rails) {
        report_once(
            "cannot tell this process's rails, so FI_OFI_FABTOPO_ONLY_RAILS leaves nothing: " +
            why);
        fi_freeinfo(std::exchange(*list, nullptr));
    } else if (machine != nullptr) {
        report_once("cannot tell this process's rails, so the order stays: " + why);
    }
}

/// libfabric stamps each of our entries with our version. Programs read that as the core's: Open
/// MPI drops an efa that seems old. Its built-in providers all have one version.
void adopt_version_of(const fi_info& entry) {
    const std::atomic_ref ours(self().version);
    if (ours != entry.fabric_attr->prov_version) ours = entry.fabric_attr->prov_version;
}

bool is_asked(const Query& query, const fi_info* hints) {
    if ((query.flags & (getinfo_unfiltered | getinfo_cores_only | getinfo_hidden)) != 0)
        return false;
    return (hints != nullptr && names_us(stack_of(*hints))) ||
           names_us(name_or_empty(std::getenv("FI_PROVIDER")));
}

}  // namespace

void define_order_settings() {
    fi_param_define(&self(), "only_rails", FI_PARAM_BOOL,
                    "Return only the entries on this process's rails. Default: no, all entries "
                    "with those first.");
    fi_param_define(&self(), "closest", FI_PARAM_BOOL,
                    "Take all the closest NICs as rails, for a process that has them to itself. "
                    "Default: no, its share.");
}

int list_infos(const Query& query, const fi_info* hints, fi_info** list) {
    const ReentryGuard guard(listing);
    if (guard.is_nested() || is_opening_topology() || !is_asked(query, hints)) return -FI_ENODATA;

    const Infos core_hints = hints != nullptr ? for_core(*hints) : nullptr;
    Infos found;
    if (const int status = core_getinfo(query, core_hints.get(), found)) return status;
    Entries entries = take_apart(std::move(found));
    lift_native_rdm(entries);

    const fabtopo* const machine = topology();
    if (core_hints && fabtopo_accelerator_count(machine) != 0)
        add_hmem(query, *core_hints, entries);
    *list = put_together(std::move(entries));
    put_rails_first(machine, list);
    if (*list == nullptr) return -FI_ENODATA;
    adopt_version_of(**list);
    return 0;
}

}  // namespace ft::prov

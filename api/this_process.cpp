#include <algorithm>
#include <array>
#include <vector>

#include <fabtopo/fabtopo.h>

#include "api/handle.hpp"
#include "api/status.hpp"
#include "core/launch/process.hpp"
#include "core/transfer/info_order.hpp"
#include "topo/base/settings.hpp"

namespace {

void hand_out(const fabtopo* topology, const ft::Slice& slice,
              const fabtopo_accelerator** accelerator, int* partition) {
    *accelerator = &topology->accelerators[slice.accelerator];
    if (partition != nullptr) *partition = static_cast<int>(slice.partition);
}

std::array<fabtopo_setting, ft::setting_count> publish_settings() {
    std::array<fabtopo_setting, ft::setting_count> all{};
    std::ranges::transform(ft::all_settings(), all.begin(), [](const ft::SettingInfo& setting) {
        return fabtopo_setting{setting.name, setting.type, setting.help};
    });
    return all;
}

const auto published_settings = publish_settings();

}  // namespace

int fabtopo_visible_count(const fabtopo* topology, fabtopo_runtime runtime, size_t* count) {
    if (const int status = ft::begin_call(__func__, count, topology)) return status;
    return ft::guarded(
        [&] { *count = ft::visible_to(topology->topology.machine, ft::kind_of(runtime)).size(); });
}

int fabtopo_visible_at(const fabtopo* topology, fabtopo_runtime runtime, int ordinal,
                       const fabtopo_accelerator** accelerator, int* partition) {
    if (partition != nullptr) *partition = -1;
    if (const int status = ft::begin_call(__func__, accelerator, topology)) return status;
    return ft::guarded([&] {
        const auto visible = ft::visible_to(topology->topology.machine, ft::kind_of(runtime));
        if (static_cast<size_t>(ordinal) >= visible.size()) {
            throw ft::Error(FI_ENODEV,
                            "{} has no device {}: the number of its visible devices is {}",
                            fabtopo_runtime_name(runtime), ordinal, visible.size());
        }
        hand_out(topology, visible[static_cast<size_t>(ordinal)], accelerator, partition);
    });
}

int fabtopo_process_accelerator(const fabtopo* topology, const fabtopo_accelerator** accelerator,
                                int* partition) {
    if (partition != nullptr) *partition = -1;
    if (const int status = ft::begin_call(__func__, accelerator, topology)) return status;
    return ft::guarded([&] {
        if (const auto slice = ft::slice_of_process(topology->topology))
            hand_out(topology, *slice, accelerator, partition);
    });
}

int fabtopo_process_rails(const fabtopo* topology, fabtopo_scope scope,
                          const fabtopo_rails** rails) {
    if (const int status = ft::begin_call(__func__, rails, topology)) return status;
    const fabtopo::ScopedRails* both = nullptr;
    const int status =
        ft::guarded([&] { both = &topology->rails_of(ft::owner_of_process(topology->topology)); });
    return status != 0 ? status : ft::pick_scope(*both, scope, rails);
}

int fabtopo_sort_infos(const fabtopo* topology, const fabtopo_rails* rails, unsigned flags,
                       fi_info** list) {
    if (const int status = ft::require_arguments(__func__, topology, list)) return status;
    if ((flags & ~FABTOPO_SORT_ONLY_RAILS) != 0)
        return ft::fail(FI_EBADFLAGS, "{}: unknown flags {:#x}", __func__, flags);
    const bool only_rails = (flags & FABTOPO_SORT_ONLY_RAILS) != 0;
    return ft::guarded([&] {
        if (rails == nullptr)
            return ft::put_process_rails_first(topology->topology, only_rails, *list);
        ft::put_rails_first(topology->topology, topology->ids_of(*rails), only_rails, *list);
    });
}

const fabtopo_setting* fabtopo_setting_at(size_t index) {
    return index < published_settings.size() ? &published_settings[index] : nullptr;
}

#include "topo/formats/smi_legend.hpp"

#include <algorithm>
#include <array>
#include <set>

#include <fmt/format.h>

#include "topo/base/text.hpp"
#include "topo/formats/device_names.hpp"
#include "topo/formats/smi_words.hpp"

namespace ft::smi {
namespace {

bool starts_entry(std::string_view word) {
    const std::size_t colon = word.find(':');
    return colon != std::string_view::npos && is_numbered(word.substr(0, colon), "nic");
}

/// With 40 NICs or more, nvidia-smi writes the ends of its header and rows over the first names.
bool is_end_of_a_matrix_line(const std::vector<std::string>& words) {
    constexpr auto ends = std::to_array<std::string_view>(
        {"gpu numa id", "numa affinity", "n/a", "pix", "pxb", "phb", "node", "sys"});
    const std::string text = lower(join(words, " "));
    return text.find_first_not_of("0123456789,- ") == std::string::npos ||
           std::ranges::any_of(ends, [&](std::string_view end) { return end.ends_with(text); });
}

/// The name in the words after a label, where a remark may follow it. Empty if there is none.
std::string name_in(std::vector<std::string> words) {
    std::erase(words, "");
    if (words.empty() || is_end_of_a_matrix_line(words)) return {};
    std::string name = words[0].substr(0, words[0].find_last_not_of(",;.") + 1);
    return is_device_name(name) && !is_numbered(name, "nic") ? name : "";
}

}  // namespace

void NicLegend::take(Words words) {
    const auto heading = std::ranges::adjacent_find(words, [](const auto& word, const auto& next) {
        return lower(word) == "nic" && lower(next) == "legend:";
    });
    auto entry = std::ranges::find_if(words, starts_entry);
    const auto prefix_length =
        std::count_if(words.begin(), std::min(heading, entry), is_device_name);
    if (heading != words.end()) {
        place_ = place_ == Place::before ? Place::within : Place::after;
        prefix_length_ = prefix_length;
    }
    // Words before an entry are a log's prefix if the heading has as many, and else a sentence.
    if (place_ == Place::after || (place_ == Place::within && prefix_length != prefix_length_))
        return;
    const bool has_several = std::ranges::count_if(words, starts_entry) > 1;
    while (entry != words.end()) {
        const auto next = std::find_if(entry + 1, words.end(), starts_entry);
        const std::size_t colon = entry->find(':');
        const std::string label = lower(entry->substr(0, colon));
        std::vector<std::string> value(entry, next);
        value[0].erase(0, colon + 1);
        const std::string name = name_in(value);
        const bool stands_alone = std::ranges::count_if(value, is_device_name) == 1;
        const bool is_drivers = network_by_device_name(name).has_value();
        if (place_ == Place::before) {
            if (is_drivers && stands_alone) mentioned_.try_emplace(label, name);
        } else if (is_drivers || !has_several) {
            listed_.try_emplace(label, is_drivers || stands_alone ? name : "");
        }
        entry = next;
    }
}

void NicLegend::apply(Matrix& matrix) const {
    const auto& names = place_ == Place::before ? mentioned_ : listed_;
    std::set<std::string> taken;
    std::vector<std::string> damaged;
    bool lacks_some = false;
    for (Device& device : matrix.devices) {
        if (device.is_gpu || !device.name.empty()) continue;
        const auto found = names.find(lower(device.label));
        if (found == names.end()) {
            lacks_some = true;
        } else if (found->second.empty() || !taken.insert(found->second).second) {
            damaged.push_back(device.label);
        } else {
            device.name = found->second;
        }
    }
    if (lacks_some)
        matrix.warnings.emplace_back(
            "some NICs have no name, since the NIC legend is missing or cut");
    if (!damaged.empty()) {
        matrix.warnings.push_back(
            fmt::format("the NIC legend is damaged: it has other text in place of a name for {}",
                        in_words(damaged)));
    }
}

}  // namespace ft::smi

#include "core/compare/models.hpp"

#include <algorithm>
#include <iterator>
#include <map>
#include <optional>
#include <string>
#include <unordered_map>

#include "core/compare/votes.hpp"

namespace ft {
namespace {

struct DeviceList {
    std::vector<std::string> devices{};  ///< Each one's address and PCI ids.
    std::string accelerator{};           ///< The most common kind. Empty if there is none.
};

DeviceList devices_in(const Inventory& inventory) {
    DeviceList hardware;
    Votes<std::string> kinds;
    for (const auto& [key, subject] : inventory) {
        if (key.kind != SubjectKind::accelerator && key.kind != SubjectKind::nic) continue;
        const Fact* ids = subject.find("device");
        if (ids == nullptr) ids = subject.find("vendor");
        const std::string kind = ids != nullptr ? ids->value : "";
        add_to_key(hardware.devices.emplace_back(), {key.id, kind});
        if (key.kind == SubjectKind::accelerator) kinds.add(kind);
    }
    if (!kinds.empty()) hardware.accelerator = kinds.winner();
    // Machines without any device are alike in that.
    if (hardware.devices.empty()) hardware.devices.emplace_back();
    return hardware;
}

struct ServerModel {
    DeviceList hardware;  ///< Of its most common variant.
    std::vector<Variant> variants{};
    std::size_t files = 0;
};

class ModelSorter {
public:
    /// The more common variants must come first.
    void add(Variant variant) {
        DeviceList hardware = devices_in(variant.inventory);
        const auto like = nearest(hardware, [&](const ServerModel& model, std::size_t shared) {
            const DeviceList& other = model.hardware;
            return (hardware.accelerator.empty() || hardware.accelerator == other.accelerator) &&
                   2 * shared > std::min(hardware.devices.size(), other.devices.size());
        });
        ServerModel& model = like ? models_[*like] : add_model(std::move(hardware));
        model.files += variant.files.size();
        model.variants.push_back(std::move(variant));
    }

    std::vector<std::vector<Variant>> take() && {
        ServerModel& largest = *std::ranges::max_element(models_, {}, &ServerModel::files);
        for (ServerModel& model : models_) {
            if (model.files > 1 || &model == &largest) continue;
            const auto near = nearest(model.hardware, [](const ServerModel& other, std::size_t) {
                return other.files > 1;
            });
            (near ? models_[*near] : largest).variants.push_back(std::move(model.variants.front()));
            model.variants.clear();
        }
        std::ranges::stable_sort(models_, std::greater{}, &ServerModel::files);
        std::vector<std::vector<Variant>> sorted;
        for (ServerModel& model : models_) {
            if (!model.variants.empty()) sorted.push_back(std::move(model.variants));
        }
        return sorted;
    }

private:
    ServerModel& add_model(DeviceList hardware) {
        // The limit keeps the time linear where a device is in thousands of models.
        constexpr std::size_t most_models_of_a_device = 32;
        for (const std::string& device : hardware.devices) {
            std::vector<std::size_t>& models = models_with_[device];
            if (models.size() < most_models_of_a_device) models.push_back(models_.size());
        }
        return models_.emplace_back(ServerModel{std::move(hardware)});
    }

    /// Of the models for which `fits(model, shared devices)` holds, the one that shares the most.
    template <typename Fits>
    [[nodiscard]] std::optional<std::size_t> nearest(const DeviceList& hardware, Fits fits) const {
        std::map<std::size_t, std::size_t> shared;
        for (const std::string& device : hardware.devices) {
            const auto found = models_with_.find(device);
            if (found == models_with_.end()) continue;
            for (const std::size_t model : found->second) ++shared[model];
        }
        std::optional<std::size_t> best;
        for (const auto& [model, count] : shared) {
            if (fits(models_[model], count) && (!best || count > shared.at(*best))) best = model;
        }
        return best;
    }

    std::vector<ServerModel> models_;
    std::unordered_map<std::string, std::vector<std::size_t>> models_with_;  // by device
};

}  // namespace

std::vector<std::vector<Variant>> sort_into_models(std::vector<Variant> variants) {
    if (variants.empty()) return {};
    std::ranges::stable_sort(variants, std::greater{},
                             [](const Variant& variant) { return variant.files.size(); });
    ModelSorter sorter;
    for (Variant& variant : variants) sorter.add(std::move(variant));
    return std::move(sorter).take();
}

}  // namespace ft

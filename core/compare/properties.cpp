#include "core/compare/properties.hpp"

#include <array>

namespace ft {
namespace {

// The first match counts.
constexpr std::array property_rows = std::to_array<PropertyRow>({
    {"acs", "acs"},
    {"ats", "ats"},
    {"iommu", "iommu"},
    {memlock_limit, "memlock"},
    {"peer memory", "peer-memory"},
    {"dma-buf", "dma-buf"},
    {"libfabric", "libfabric"},
    {"partition membership", "partition"},
    {"fabric id", connection_facts, false},
    {"fabric", "fabric"},
    {port_state, "port"},
    {"speed", "port"},
    {usability, "port"},
    {"mtu", "port", false},
    {"rdma mtu", "port", false},
    {"gid", "port", false},
    {"pcie", "pcie-link"},
    {"data direct pcie", "pcie-link"},
    {"nvlink to", "links"},
    {"xgmi to", "links"},
    {"ualink to", "links"},
    {"access to", "links"},
    {subnet_property, connection_facts, false},
    {switch_property, connection_facts, false},
    {"firmware", version_facts, false},
    {"driver version", version_facts, false},
});

}  // namespace

const PropertyRow* find_property_row(std::string_view property) noexcept {
    for (const PropertyRow& row : property_rows) {
        if (property.starts_with(row.prefix)) return &row;
    }
    return nullptr;
}

void drop_skipped(Inventory& inventory, const std::set<std::string>& checks) {
    if (checks.empty()) return;
    for (auto& [key, subject] : inventory) {
        std::erase_if(subject.facts, [&](const Fact& fact) {
            const PropertyRow* const row = find_property_row(fact.property);
            return row != nullptr && checks.contains(std::string(row->check));
        });
    }
}

}  // namespace ft

// These find the Machine's members by themselves, so one that is added later fails them until the
// snapshot and the anonymiser know it.
#include "test/formats/members.hpp"

#include <set>
#include <type_traits>
#include <typeinfo>

#include <fmt/format.h>
#include <gmock/gmock.h>
#include <nlohmann/json.hpp>

#include "topo/formats/snapshot.hpp"
#include "topo/formats/snapshot_keys.hpp"

namespace ft::test {
namespace {

template <typename Type>
concept IsOptional = requires(Type value) {
    value.has_value();
};
template <typename Type>
concept IsMap = requires {
    typename Type::mapped_type;
};
template <typename Type>
concept IsVector = !std::is_same_v<Type, std::string> && requires(Type list) {
    list.emplace_back();
};
template <typename Type>
concept IsArray = requires(Type array) {
    array.fill({});
};
template <typename Type>
concept IsStruct = std::is_aggregate_v<Type> && !IsArray<Type> && !std::is_same_v<Type, PciAddress>;

/// Gives each container one item, and calls `visit` on each plain value.
template <typename Type, typename Visit>
void for_each_leaf(Type& value, const Visit& visit) {
    if constexpr (IsOptional<Type>) {
        if (!value) value = typename Type::value_type{};
        for_each_leaf(*value, visit);
    } else if constexpr (IsMap<Type>) {
        for_each_leaf(value[{}], visit);
    } else if constexpr (IsVector<Type>) {
        value.resize(1);
        for_each_leaf(value[0], visit);
    } else if constexpr (IsArray<Type>) {
        for (auto& item : value) for_each_leaf(item, visit);
    } else if constexpr (IsStruct<Type>) {
        for_each_member(value, [&](auto& member) { for_each_leaf(member, visit); });
    } else if constexpr (!std::is_same_v<Type, Tree>) {  // Contents has its nodes
        visit(value);
    }
}

/// Stands in for the snapshot's reader and writer, and notes which values they would reach.
struct KeyedValues {
    std::set<const void*> addresses;

    template <typename Type>
    void operator()(const char* key, Type& value) {
        if constexpr (IsOptional<Type>) {
            (*this)(key, value.value());
        } else if constexpr (IsMap<Type>) {
            (*this)(key, value.begin()->second);
        } else if constexpr (IsVector<Type>) {
            (*this)(key, value.at(0));
        } else if constexpr (IsStruct<Type>) {
            snapshot::keys(*this, value);
        } else {
            for_each_leaf(value, [&](auto& leaf) { addresses.insert(&leaf); });
        }
    }
    void need(const char* key, auto& value) { (*this)(key, value); }
    void flag(const char* key, bool& value) { (*this)(key, value); }
};

/// The values of `whole` that `name_keys` gives no key, each by its place and type.
template <typename Whole, typename NameKeys>
std::vector<std::string> without_key(Whole whole, NameKeys name_keys) {
    for_each_leaf(whole, [](auto&) {});
    KeyedValues keyed;
    name_keys(keyed, whole);
    std::vector<std::string> forgotten;
    std::size_t place = 0;
    for_each_leaf(whole, [&](auto& leaf) {
        if (!keyed.addresses.contains(&leaf))
            forgotten.push_back(fmt::format("value {}, of type {}", place, typeid(leaf).name()));
        ++place;
    });
    return forgotten;
}

TEST(MachineMembers, EachHasAKeyInTheSnapshot) {
    EXPECT_THAT(without_key(snapshot::Contents{},
                            [](KeyedValues& io, auto& contents) { snapshot::keys(io, contents); }),
                testing::IsEmpty())
        << "add the new member to topo/formats/snapshot_keys.hpp";
}

TEST(MachineMembers, OneWithoutAKeyIsFound) {
    struct LaterNic {
        Nic nic;
        std::optional<std::string> serial_number;
    };
    EXPECT_THAT(without_key(LaterNic{}, [](KeyedValues& io, auto& later) { io("nic", later.nic); }),
                testing::SizeIs(1));
}

TEST(MachineMembers, EachIsAnonymisedUnlessItIdentifiesNothing) {
    Machine machine;
    Node node{.kind = NodeKind::function};
    const auto plant = [](auto& leaf) {
        using Leaf = std::remove_reference_t<decltype(leaf)>;
        if constexpr (std::is_same_v<Leaf, std::string>) leaf = "5eed5eed5eed5eed";
        // Wide numbers and arrays of bytes can hold a GUID.
        if constexpr (std::is_same_v<Leaf, std::uint64_t>) leaf = 0x5eed5eed;
        if constexpr (std::is_same_v<Leaf, std::uint8_t>) leaf = 0x5e;
    };
    for_each_leaf(machine, plant);
    for_each_leaf(node, plant);
    machine.tree.add(node);

    std::vector<std::string> kept;
    const auto values = nlohmann::json::parse(write_snapshot(machine))["machine"].flatten();
    for (const auto& value : values.items()) {
        const std::string text = value.value().dump();
        if (value.value() == 0x5eed5eed || text.find("5eed") != std::string::npos ||
            text.find("5e5e5e") != std::string::npos)
            kept.push_back(value.key());
    }
    EXPECT_THAT(kept, testing::UnorderedElementsAre(
                          "/driver_devices/0/device_node", "/health/memlock_bytes",
                          "/health/pci/0000:00:00.0/iommu", "/health/pci/0000:00:00.0/driver",
                          "/health/pci/0000:00:00.0/driver_version",
                          "/health/pci/0000:00:00.0/firmware", "/health/peer_memory/0",
                          "/health/rdma/0/device_node", "/health/rdma/0/ports/0/physical_state",
                          "/nics/0/verbs_node", "/numa_latency/0/2", "/numa_nodes/0/cpus"))
        << "replace the new member in topo/formats/anonymize.cpp, or list it here";
}

}  // namespace
}  // namespace ft::test

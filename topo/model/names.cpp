#include "topo/model/names.hpp"

#include <algorithm>
#include <array>

#include <fmt/format.h>

#include "topo/base/error.hpp"
#include "topo/base/text.hpp"

namespace ft {
namespace {

/// Calls `visit(stem, suffix)` for each name of a NIC. A name comes in two pieces so that
/// is_called() need not join them.
template <typename Visit>
void for_each_name(const Nic& nic, NicId id, Visit visit) {
    using Digits = std::array<char, 16>;
    const auto print = [](Digits& digits, std::string_view prefix, std::uint32_t number) {
        return std::string_view(digits.data(),
                                fmt::format_to(digits.data(), "{}{}", prefix, number));
    };
    Digits port_digits{};
    const std::string_view port = print(port_digits, ":", nic.port);
    for (const std::string* const name : {&nic.name, &nic.netdev}) {
        if (name->empty()) continue;
        visit(*name, "");
        visit(*name, port);
    }
    for (const ProviderEntry& entry : nic.provider_entries) {
        for (const std::string& domain : entry.domains) {
            if (!domain.empty()) visit(domain, "");
        }
    }
    if (!nic.name.empty()) return;
    Digits id_digits{};
    if (nic.pci) {
        visit(nic.pci->text(), port);
    } else {
        visit(print(id_digits, "nic", id), "");
    }
}

std::optional<AcceleratorId> parse_map_number(std::string_view name) {
    return parse_integer<AcceleratorId>(name.substr(name.starts_with('#') ? 1 : 0));
}

/// Null if there is none.
const DriverDevice* device_with_uuid(const Machine& machine, std::string_view start) {
    const std::string wanted = lower(start);
    const DriverDevice* found = nullptr;
    for (const DriverDevice& device : machine.driver_devices) {
        if (!lower(device.uuid).starts_with(wanted)) continue;
        if (found != nullptr && found->pci != device.pci)
            throw Error(EINVAL, "the UUIDs of several accelerators start with {}", start);
        if (found == nullptr) found = &device;
    }
    return found;
}

/// A plain number counts as the map's.
std::optional<Slice> find_device(const Machine& machine, std::string_view name) {
    const auto at = [&](PciAddress address, std::uint32_t partition) {
        const auto id = machine.find_accelerator(address);
        return id ? std::optional(Slice{*id, partition}) : std::nullopt;
    };
    if (const auto address = PciAddress::parse(name)) return at(*address, 0);
    if (const auto number = parse_map_number(name); number && *number < machine.accelerators.size())
        return Slice{*number, 0};
    const DriverDevice* const device =
        form_of(name) == NameForm::uuid ? device_with_uuid(machine, name) : nullptr;
    return device != nullptr ? at(device->pci, device->partition) : std::nullopt;
}

}  // namespace

std::vector<std::string> names_of(const Nic& nic, NicId id) {
    std::vector<std::string> names;
    for_each_name(nic, id, [&](std::string_view stem, std::string_view suffix) {
        names.emplace_back(stem).append(suffix);
    });
    return names;
}

bool is_called(const Nic& nic, NicId id, std::string_view name) {
    if (const auto address = PciAddress::parse(name)) return address == nic.pci;
    bool found = false;
    for_each_name(nic, id, [&](std::string_view stem, std::string_view suffix) {
        found = found || (name.starts_with(stem) && name.substr(stem.size()) == suffix);
    });
    return found;
}

std::string device_label(const Nic& nic) {
    return nic.name.empty() && nic.pci ? nic.pci->text() : nic.name;
}

std::optional<NameForm> form_of(std::string_view name) {
    constexpr std::string_view uuid_prefix = "gpu-";
    if (PciAddress::parse(name)) return NameForm::address;
    if (name.starts_with('#') && parse_map_number(name)) return NameForm::map_number;
    if (name.size() > uuid_prefix.size() && lower(name).starts_with(uuid_prefix))
        return NameForm::uuid;
    return std::nullopt;
}

const char* title_of(NameForm form) noexcept {
    constexpr std::array titles{"address", "UUID", "number in the map"};
    return titles[static_cast<std::size_t>(form)];
}

Slice require_device(const Machine& machine, std::string_view name) {
    const auto form = form_of(name);
    if (!form)
        throw Error(EINVAL,
                    "'{}' is neither a PCI address nor a UUID nor a map's number such as #0", name);
    if (const auto device = find_device(machine, name)) return *device;
    // A recording may lack the UUIDs.
    throw Error(ENODEV, "no accelerator {} the {} {}",
                form == NameForm::uuid ? "is known to have" : "has", title_of(*form), name);
}

std::optional<AcceleratorId> accelerator_named(const Machine& machine, std::string_view name) {
    const auto device = find_device(machine, name);
    return device ? std::optional(device->accelerator) : std::nullopt;
}

void check_accelerator_name(std::string_view name) {
    if (!form_of(name) && !parse_map_number(name)) {
        throw Error(EINVAL, "'{}' is neither a PCI address nor a # from `fabtopo map` nor a UUID",
                    name);
    }
}

}  // namespace ft

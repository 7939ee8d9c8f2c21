// What users may call a NIC or an accelerator.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "topo/model/machine.hpp"

namespace ft {

/// Every name of a NIC besides its PCI address: "mlx5_0", "mlx5_0:1", its interface, its libfabric
/// domains, and whatever label a plan may give it.
std::vector<std::string> names_of(const Nic& nic, NicId id);

/// Whether `name` is its PCI address or one of names_of().
bool is_called(const Nic& nic, NicId id, std::string_view name);

/// The name of a NIC's device, else its address.
std::string device_label(const Nic& nic);

/// The ways to name an accelerator that mean the same in every process.
enum class NameForm {
    address,     ///< "0000:53:00.0", with or without the domain.
    uuid,        ///< "GPU-...", in either case. Its start is enough.
    map_number,  ///< "#3"
};

/// Nothing for any other text, a plain number too.
std::optional<NameForm> form_of(std::string_view name);

/// The form in a sentence: "address".
const char* title_of(NameForm form) noexcept;

/// The device that a name of one of those forms stands for. Only a UUID names another partition
/// than the first. Throws an Error: ENODEV if there is none, and EINVAL for any other text, or for
/// the start of several accelerators' UUIDs.
Slice require_device(const Machine& machine, std::string_view name);

/// The accelerator that `name` stands for where a plain number is the map's too, as in a pin.
/// Nothing if there is none. Throws an Error for the start of several accelerators' UUIDs.
std::optional<AcceleratorId> accelerator_named(const Machine& machine, std::string_view name);

/// Throws an Error unless `name` has a form that accelerator_named() reads.
void check_accelerator_name(std::string_view name);

}  // namespace ft

// An IPv4 address can have a label, such as "eth0:1" or "vip". getifaddrs() gives that in place of
// the interface's name, and so do libfabric, NCCL and UCX.
#pragma once

#include <string>
#include <string_view>

namespace ft {

/// The interface that a label names by convention. An interface's own name has no colon.
inline std::string_view stem_of_label(std::string_view label) noexcept {
    return label.substr(0, label.find(':'));
}

/// The interface that really has an address with this label, by netlink. If the kernel does not
/// tell, it is the label's stem.
std::string interface_with_label(std::string_view label);

}  // namespace ft

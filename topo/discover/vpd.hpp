// A PCI function's vital product data (VPD), which only root may read.
#pragma once

#include <string>
#include <string_view>

namespace ft {

/// The value of a two-letter keyword in the read-only part. Empty if there is none, or if the
/// bytes are damaged.
std::string vpd_field(std::string_view vpd, std::string_view keyword);

}  // namespace ft

// The signs and words that several outputs share.
#pragma once

#include <string>
#include <string_view>

#include "topo/model/path.hpp"

namespace ft {

/// A sign has one meaning in every table. A legend may add what that comes to in its own table.
struct Sign {
    char letter;
    const char* meaning;

    [[nodiscard]] std::string legend(std::string_view detail = {}) const {
        return meaning + (detail.empty() ? "" : ": " + std::string(detail));
    }
};

inline constexpr Sign shared_sign{'*', "shared with other accelerators"};
inline constexpr Sign pcie_only_sign{'~', "only PCIe is known"};
inline constexpr Sign denied_sign{'!', "access is denied"};
inline constexpr Sign closed_sign{denied_sign.letter,
                                  "access is denied: this process may not open it"};
inline constexpr Sign data_direct_sign{
    '+', "NCCL, UCX and NVSHMEM reach it by data direct, which libfabric does not use"};
inline constexpr Sign surveyed_sign{'@',
                                    "from the rates that the survey measured for each NIC alone"};
inline constexpr Sign integrated_sign{'^', "an integrated GPU, which takes no NIC from the others"};
inline constexpr Sign pinned_sign{'=', "its rails are pinned"};
inline constexpr Sign weight_sign{'%', "a rail's part of that memory's traffic"};
inline constexpr Sign unknown_sign{'?', "unknown"};

/// "through one host bridge".
const char* meaning_of(Path path);

/// A clause about one device, as it reads after a list of `devices`: "it is down" becomes "each is
/// down".
std::string said_of(std::size_t devices, std::string clause);

}  // namespace ft

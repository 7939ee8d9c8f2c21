#pragma once

#include <cstddef>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

/// The lists in the *_VISIBLE_DEVICES variables, each by its runtime's own rules. `uuids` are the
/// devices before the filter, with "" for an unknown one. The result holds places in it. A list
/// whose effect cannot be known throws an Error (ENODATA).
namespace ft {

using Picks = std::vector<std::size_t>;

/// What differs between releases of HIP. The defaults are those of today's.
struct HipListRules {
    bool takes_uuids = true;      ///< From 6.2.
    bool empty_hides_all = true;  ///< From 5.5. Before, an empty variable counts as unset.
};

/// `version` is as hipRuntimeGetVersion gives it.
HipListRules hip_list_rules(int version);

/// An entry that is out of range or junk ends any of these lists, and an empty list hides all.
/// ROCr also reads hexadecimal and octal numbers, and a UUID's start in any case. An ambiguous UUID
/// or a duplicate ends its list, and with an empty entry it does not start.
Picks pick_as_rocr(std::string_view list, std::span<const std::string> uuids);

/// HIP reads only plain decimal numbers, takes the first UUID that matches in its exact case, and
/// skips a duplicate.
Picks pick_as_hip(std::string_view list, std::span<const std::string> uuids, HipListRules rules);

/// CUDA reads decimal numbers, and a UUID's start in any case; an ambiguous one ends the list.
/// `ordered` says whether `uuids` are in CUDA's order. Only the first `numbered` have a number;
/// the rest are MIG instances.
Picks pick_as_cuda(std::string_view list, std::span<const std::string> uuids, std::size_t numbered,
                   bool ordered);

/// What ROCR_VISIBLE_DEVICES leaves.
Picks rocr_picks(std::span<const std::string> uuids);
/// What HIP_VISIBLE_DEVICES, or else CUDA_VISIBLE_DEVICES, leaves of ROCr's GPUs.
Picks hip_picks(std::span<const std::string> uuids, HipListRules rules);

/// 0, 1, 2 and so on.
Picks pick_all(std::size_t count);

}  // namespace ft

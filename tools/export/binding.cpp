// System calls, since hwloc binds only through a loaded topology of this very machine.
#include "tools/export/binding.hpp"

#include <linux/mempolicy.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <climits>
#include <memory>

#include <fmt/core.h>
#include <hwloc.h>

#include "topo/base/file.hpp"

namespace ft::tools {
namespace {

constexpr unsigned mask_bits = 16384;  // Linux has at most 8192 CPUs and 1024 nodes
constexpr unsigned word_bits = sizeof(unsigned long) * CHAR_BIT;
constexpr unsigned mask_words = mask_bits / word_bits;

using Mask = std::array<unsigned long, mask_words>;
using Bitmap = std::unique_ptr<hwloc_bitmap_s, decltype(&hwloc_bitmap_free)>;

Bitmap new_bitmap() { return {hwloc_bitmap_alloc(), hwloc_bitmap_free}; }

Mask mask_of(const std::string& list) {
    const Bitmap bitmap = new_bitmap();
    Mask mask{};
    if (hwloc_bitmap_list_sscanf(bitmap.get(), list.c_str()) == 0)
        hwloc_bitmap_to_ulongs(bitmap.get(), mask_words, mask.data());
    return mask;
}

std::string list_of(const Mask& mask) {
    const Bitmap bitmap = new_bitmap();
    hwloc_bitmap_from_ulongs(bitmap.get(), mask_words, mask.data());
    const int length = hwloc_bitmap_list_snprintf(nullptr, 0, bitmap.get());
    std::string list(static_cast<std::size_t>(length), '\0');
    hwloc_bitmap_list_snprintf(list.data(), list.size() + 1, bitmap.get());
    return list;
}

/// Returns false if the process has to run elsewhere.
bool choose_cpus(const NumaNode& numa, Binding& binding) {
    Mask allowed{};  // the kernel keeps it within the cgroup's
    if (numa.cpus.empty() || syscall(SYS_sched_getaffinity, 0, sizeof allowed, allowed.data()) < 0)
        return true;
    Mask near = mask_of(numa.cpus);
    for (unsigned word = 0; word < mask_words; ++word) near.at(word) &= allowed.at(word);
    if (near != Mask{}) {
        binding.cpus = list_of(near);
        return true;
    }
    binding.warnings.push_back(fmt::format(
        "nothing is bound: the launcher or the cgroup keeps this process on CPUs {}, and NUMA "
        "node {} has {}; try mpirun --bind-to none or srun --cpu-bind=none",
        list_of(allowed), numa.id, numa.cpus));
    return false;
}

void choose_memory(std::uint32_t node, Binding& binding) {
    int policy = MPOL_DEFAULT;
    Mask allowed{};
    if (syscall(SYS_get_mempolicy, &policy, nullptr, 0UL, nullptr, 0UL) != 0 ||
        syscall(SYS_get_mempolicy, nullptr, allowed.data(), 0UL + mask_bits, nullptr,
                0UL + MPOL_F_MEMS_ALLOWED) != 0) {
        binding.warnings.push_back("memory is not bound: get_mempolicy: " + error_text(errno));
    } else if (policy != MPOL_DEFAULT) {
        return;
    } else if (node < mask_bits && (allowed.at(node / word_bits) >> node % word_bits & 1U) != 0) {
        binding.memory_node = node;
    } else {
        binding.warnings.push_back(
            fmt::format("memory is not bound: this process may use NUMA nodes {}, and not {}",
                        list_of(allowed), node));
    }
}

}  // namespace

Binding binding_near(const Machine& machine, NodeId place) {
    const auto id = machine.tree.numa_of(place);
    if (!id) {
        return {.warnings = {"nothing is bound: the accelerator's NUMA node is unknown; --overlay "
                             "can supply it"}};
    }
    Binding binding;
    if (choose_cpus(*std::ranges::find(machine.numa_nodes, *id, &NumaNode::id), binding))
        choose_memory(*id, binding);
    return binding;
}

std::vector<std::string> bind_process(const Binding& binding) {
    std::vector<std::string> warnings;
    if (binding.cpus) {
        const Mask cpus = mask_of(*binding.cpus);
        if (syscall(SYS_sched_setaffinity, 0, sizeof cpus, cpus.data()) != 0)
            warnings.push_back("CPUs are not bound: sched_setaffinity: " + error_text(errno));
    }
    if (binding.memory_node) {
        const Mask nodes = mask_of(std::to_string(*binding.memory_node));
        if (syscall(SYS_set_mempolicy, MPOL_BIND, nodes.data(), 0UL + mask_bits) != 0)
            warnings.push_back("memory is not bound: set_mempolicy: " + error_text(errno));
    }
    return warnings;
}

}  // namespace ft::tools

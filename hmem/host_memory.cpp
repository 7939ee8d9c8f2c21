#include "hmem/host_memory.hpp"

#include <linux/futex.h>
#include <linux/mempolicy.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <unistd.h>

#include <array>
#include <atomic>
#include <bit>
#include <cerrno>
#include <type_traits>

namespace ft {
namespace {

/// syscall() reads each argument as a long, so the upper half of an int would be arbitrary.
template <typename... Args>
long raw_call(long number, Args... args) noexcept {
    const auto widened = []<typename Arg>(Arg arg) {
        if constexpr (std::is_integral_v<Arg>)
            return static_cast<long>(arg);
        else
            return static_cast<const void*>(arg);
    };
    return syscall(number, widened(args)...);
}

void* page_of(std::uintptr_t address) noexcept {
    return reinterpret_cast<void*>(address & ~(page_size() - 1));
}

constexpr std::size_t word_bits = 8 * sizeof(unsigned long);
using NodeMask = std::array<unsigned long, 1024 / word_bits>;

struct Policy {
    int mode = MPOL_DEFAULT;
    NodeMask nodes{};  ///< Empty where it names none.
};

/// With no address, the thread's policy counts.
Policy policy_of(void* page) noexcept {
    Policy policy;
    if (raw_call(SYS_get_mempolicy, &policy.mode, policy.nodes.data(),
                 policy.nodes.size() * word_bits + 1, page, page != nullptr ? MPOL_F_ADDR : 0) != 0)
        return {};
    return policy.mode == MPOL_DEFAULT && page != nullptr ? policy_of(nullptr) : policy;
}

template <typename Visit>
void for_each_node(const NodeMask& nodes, Visit visit) {
    for (std::size_t word = 0; word < nodes.size(); ++word) {
        for (unsigned long bits = nodes[word]; bits != 0; bits &= bits - 1) {
            visit(static_cast<std::uint32_t>(word * word_bits +
                                             static_cast<std::size_t>(std::countr_zero(bits))));
        }
    }
}

/// get_mempolicy(MPOL_F_NODE) would report the node of the shared zero page for untouched memory.
std::optional<std::uint32_t> node_that_holds(std::uintptr_t address) noexcept {
    if (kernel_has_one_node()) return 0;
    void* const page = page_of(address);
    int node = -1;
    if (raw_call(SYS_move_pages, 0, 1, &page, nullptr, &node, 0) == 0 && node >= 0) return node;
    return std::nullopt;
}

/// Where get_mempolicy() fails for another reason than the address.
std::optional<bool> is_readable_in_sandbox(std::uintptr_t address) noexcept {
    char byte = 0;
    const iovec to{&byte, 1};
    const iovec from{reinterpret_cast<void*>(address), 1};
    // The raw call, since a sanitizer's wrapper would take a bad address for our fault.
    if (raw_call(SYS_process_vm_readv, getpid(), &to, 1, &from, 1, 0) == 1) return true;
    if (errno == EFAULT) return false;
    // A container may forbid that call too, but none forbids this one, which takes hold of the page
    // in the same way.
    constexpr int populate_read = 22;  // MADV_POPULATE_READ, which older headers lack
    // Linux before 5.14 refuses that advice and an emulator ignores it. Neither sees that nothing
    // is mapped in the first page.
    if (raw_call(SYS_madvise, 0, 1, populate_read) != 0 && errno == ENOMEM)
        return raw_call(SYS_madvise, page_of(address), 1, populate_read) == 0;
    // This reads a word and wakes nobody. It cannot tell a driver's mapping from ordinary memory.
    void* const word = page_of(address);
    if (raw_call(SYS_futex, word, FUTEX_CMP_REQUEUE_PRIVATE, 0, 0, word, 0) != 0 && errno == EFAULT)
        return false;
    return std::nullopt;
}

/// Each return after a system call is mispredicted, so this is inlined into its callers.
[[gnu::always_inline]] inline std::optional<bool> is_readable(std::uintptr_t address) noexcept {
    // To tell a page's node the kernel takes hold of it, as for a registration. That is the
    // cheapest such call, but a container may forbid it, and a kernel without NUMA lacks it.
    if (raw_call(SYS_get_mempolicy, nullptr, nullptr, 0, address, MPOL_F_NODE | MPOL_F_ADDR) == 0)
        return true;
    if (errno == EFAULT) return false;
    return is_readable_in_sandbox(address);
}

enum class NodeCount { unasked, one, several_or_unknown };
std::atomic<NodeCount> node_count = NodeCount::unasked;

}  // namespace

bool kernel_has_one_node() noexcept {
    if (node_count == NodeCount::unasked) {
        // The kernel refuses a mask with fewer bits than it has possible nodes.
        unsigned long mask = 0;
        const bool one_bit_suffices =
            raw_call(SYS_get_mempolicy, nullptr, &mask, 1, nullptr, 0) == 0;
        node_count = one_bit_suffices ? NodeCount::one : NodeCount::several_or_unknown;
    }
    return node_count == NodeCount::one;
}

std::size_t page_size() noexcept { return static_cast<std::size_t>(getpagesize()); }

std::optional<bool> is_host_readable(std::uintptr_t address) noexcept {
    return is_readable(address);
}

bool is_host_range(std::uintptr_t address, std::size_t length) noexcept {
    const std::uintptr_t last = address + length - 1;
    const std::size_t page = page_size();
    const std::size_t offset = address & (page - 1);
    const std::optional<bool> starts_readable = is_readable(address);
    if (starts_readable && offset + length <= page) return *starts_readable;
    // MS_ASYNC does nothing but check that all is mapped.
    const bool has_hole =
        raw_call(SYS_msync, address - offset, offset + length, MS_ASYNC) != 0 && errno == ENOMEM;
    return !has_hole && starts_readable.value_or(true) && is_readable(last).value_or(true);
}

std::optional<std::uint32_t> numa_node_of(std::uintptr_t address) noexcept {
    if (const auto node = node_that_holds(address)) return node;
    std::optional<std::uint32_t> last;
    std::size_t count = 0;
    for_each_node(policy_of(page_of(address)).nodes, [&](std::uint32_t node) {
        last = node;
        ++count;
    });
    return count == 1 ? last : std::nullopt;
}

std::set<std::uint32_t> numa_nodes_of(std::uintptr_t address) {
    if (const auto node = node_that_holds(address)) return {*node};
    std::set<std::uint32_t> nodes;
    const Policy policy = policy_of(page_of(address));
    for_each_node(policy.nodes, [&](std::uint32_t node) { nodes.insert(node); });
    // A binding to several nodes, such as that of `fabtopo run`, fills the thread's own one first.
    const bool is_bound = (policy.mode & ~MPOL_MODE_FLAGS) == MPOL_BIND;
    const auto own = nodes.empty() || is_bound ? current_numa_node() : std::nullopt;
    if (own && (nodes.empty() || nodes.contains(*own))) return {*own};
    return nodes;
}

std::optional<std::uint32_t> current_numa_node() noexcept {
    unsigned node = 0;
    return raw_call(SYS_getcpu, nullptr, &node, nullptr) == 0 ? std::optional(node) : std::nullopt;
}

}  // namespace ft

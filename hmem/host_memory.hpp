#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <set>

/// What the kernel says of this process's memory. Nothing here faults, and only a set allocates. An
/// answer is missing where a sandbox forbids the call.
namespace ft {

std::size_t page_size() noexcept;

/// Whether the kernel knows of no NUMA node but 0, also none that could be plugged in later.
bool kernel_has_one_node() noexcept;

/// Whether the byte is ordinary memory. Runtimes reserve device addresses as ranges that are not.
std::optional<bool> is_host_readable(std::uintptr_t address) noexcept;

/// False if the range has a hole, or if its first or last byte is not ordinary memory.
bool is_host_range(std::uintptr_t address, std::size_t length) noexcept;

/// The node that holds the page or, before it is touched, the one node that it can be put on.
std::optional<std::uint32_t> numa_node_of(std::uintptr_t address) noexcept;

/// The node that holds the page or, before it is touched, those that this thread would put it on.
std::set<std::uint32_t> numa_nodes_of(std::uintptr_t address);

/// The node of the CPU that this thread runs on, which is where a page goes when it touches it.
std::optional<std::uint32_t> current_numa_node() noexcept;

}  // namespace ft

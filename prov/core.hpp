#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>

#include <rdma/fabric.h>

/// Calls to the providers below ours, and the names of stacks such as "tcp;ofi_rxm;ofi_fabtopo".
namespace ft::prov {

/// Flags that libfabric's own layers pass to fi_getinfo(). Its headers do not have them.
inline constexpr std::uint64_t getinfo_unfiltered = 1ULL << 58U;
inline constexpr std::uint64_t getinfo_cores_only = 1ULL << 59U;
inline constexpr std::uint64_t getinfo_hidden = 1ULL << 60U;

struct FreeInfos {
    void operator()(fi_info* list) const noexcept { fi_freeinfo(list); }
};
using Infos = std::unique_ptr<fi_info, FreeInfos>;

/// The arguments of a fi_getinfo() call, but for the hints.
struct Query {
    std::uint32_t version;
    const char* node;
    const char* service;
    std::uint64_t flags;
};

/// FI_PROVIDER names stacks that end in our name, so its filter is skipped. The providers that it
/// leaves out stay hidden.
int core_getinfo(const Query& query, const fi_info* hints, Infos& list);

/// A copy of one entry, without our name in its stack.
Infos for_core(const fi_info& info);

/// Empty if the entry has none.
std::string_view stack_of(const fi_info& info) noexcept;

/// Whether a stack, or a list of stacks as in FI_PROVIDER, asks for our provider.
bool names_us(std::string_view stacks) noexcept;

std::string without_us(std::string_view stack);

}  // namespace ft::prov

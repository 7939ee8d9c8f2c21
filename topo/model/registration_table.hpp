// How each of libfabric's providers registers memory, by version. The library, the provider and the
// hook all choose from this table. It needs no other file, since the latter two link only the API.
#pragma once

#include <array>
#include <cstdint>
#include <string_view>

#include <rdma/fabric.h>

namespace ft {

/// What a provider does with FI_MR_DMABUF.
enum class DmabufUse {
    /// It must not be given one. cxi ignores the descriptor, and psm3 and sockets take the struct
    /// for an iovec, and so would register other memory.
    none,
    imports,  ///< It is done with the descriptor when fi_mr_regattr() returns.
    keeps     ///< It stores the descriptor's number, which must stay open as long as the region.
};

/// When a provider keeps a region that was given by address, and its key, after the region's close.
enum class Caching { never, always, without_mr_local };

/// When a provider sets CUDA's SYNC_MEMOPS, and fails if the memory refuses it.
enum class DemandsSync { never, at_registration, at_transfer };

struct RegistrationRow {
    std::string_view provider{};
    unsigned since = 0;  ///< libfabric's version as providers report it: 120 for 1.20, 201 for 2.1.
    DmabufUse dmabuf = DmabufUse::none;
    /// It takes a dma-buf only from a program that asked fi_getinfo() for API 1.20 or later.
    bool checks_api = true;
    /// Given a device's address, it exports a dma-buf itself, with after-effects. verbs never
    /// closes it. Both ask for a mapping that most NICs beside a Grace GPU cannot use, export only
    /// the first piece of VMM, and after one failure stop exporting in the whole process.
    bool exports_itself = false;
    Caching caching = Caching::never;
    /// Told to pass its cache by, it forgets the interface and takes device memory for the host's.
    bool bypass_forgets_iface = false;
    DemandsSync demands_sync = DemandsSync::never;

    [[nodiscard]] constexpr bool caches(int mr_mode) const noexcept {
        return caching == Caching::always ||
               (caching == Caching::without_mr_local && (mr_mode & FI_MR_LOCAL) == 0);
    }
};

/// A provider's rows are in the order of their versions. One without a row, such as tcp, shm or
/// cxi, takes memory by address and has no habit that matters here.
inline constexpr std::array registration_rows = std::to_array<RegistrationRow>({
    {.provider = "verbs", .caching = Caching::always, .bypass_forgets_iface = true},
    {.provider = "verbs",
     .since = 120,
     .dmabuf = DmabufUse::imports,
     .checks_api = false,
     .caching = Caching::always,
     .bypass_forgets_iface = true},
    {.provider = "verbs",
     .since = 200,
     .dmabuf = DmabufUse::imports,
     .checks_api = false,
     .exports_itself = true,
     .caching = Caching::always,
     .bypass_forgets_iface = true},

    {.provider = "efa",
     .caching = Caching::without_mr_local,
     .demands_sync = DemandsSync::at_registration},
    {.provider = "efa",
     .since = 120,
     .dmabuf = DmabufUse::imports,
     .caching = Caching::without_mr_local,
     .demands_sync = DemandsSync::at_transfer},
    {.provider = "efa",
     .since = 202,
     .dmabuf = DmabufUse::imports,
     .demands_sync = DemandsSync::at_transfer},
    {.provider = "efa",
     .since = 205,
     .dmabuf = DmabufUse::imports,
     .exports_itself = true,
     .demands_sync = DemandsSync::at_transfer},

    {.provider = "opx", .since = 206, .dmabuf = DmabufUse::keeps},
});

/// The row of the provider at the bottom of a stack such as "verbs;ofi_rxm". `version` is
/// fi_fabric_attr::prov_version, and 0 stands for the newest.
constexpr RegistrationRow registration_row(std::string_view stack, std::uint32_t version) noexcept {
    const std::string_view core = stack.substr(0, stack.find(';'));
    RegistrationRow found;
    for (const RegistrationRow& row : registration_rows) {
        if (row.provider == core && (version == 0 || FI_MAJOR(version) >= row.since)) found = row;
    }
    return found;
}

inline std::string_view stack_name(const fi_info& info) noexcept {
    const char* const name = info.fabric_attr->prov_name;
    return name != nullptr ? name : "";
}

inline RegistrationRow registration_row(const fi_info& info) noexcept {
    return registration_row(stack_name(info), info.fabric_attr->prov_version);
}

}  // namespace ft

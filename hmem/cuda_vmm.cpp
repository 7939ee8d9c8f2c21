#include "hmem/cuda_vmm.hpp"

#include <algorithm>
#include <limits>

namespace ft::cuda {

Pointer map_pieces(const Driver& driver, int ordinal, std::size_t length) {
    if (length > std::numeric_limits<std::size_t>::max() / 2)
        throw Error(ENOMEM, "no GPU has {} bytes", length);
    const auto round_up = [](std::size_t size, std::size_t unit) {
        return (size + unit - 1) / unit * unit;
    };
    AllocationProperties properties{};
    properties.type = allocation_pinned;
    properties.location_type = location_device;
    properties.location_id = ordinal;
    properties.flags[flag_rdma_capable] = 1;
    std::size_t unit = 0;
    driver.call(granularity, &unit, &properties, granularity_minimum);
    constexpr std::size_t pytorchs_piece = std::size_t{20} << 20U;
    const std::size_t piece = round_up(std::min(pytorchs_piece, (length + 1) / 2), unit);
    const std::size_t total = round_up(length, piece);

    Pointer address = 0;
    driver.call(address_reserve, &address, total, 0UL, 0ULL, 0ULL);
    std::size_t mapped = 0;
    try {
        for (; mapped < total; mapped += piece) {
            Handle handle = 0;
            driver.call(handle_create, &handle, piece, &properties, 0ULL);
            const Result result = driver.library().need(map)(address + mapped, piece, 0, handle, 0);
            // The mapping keeps the memory.
            driver.library().need(handle_release)(handle);
            driver.check(result, map.name);
        }
        const AccessDescription access{location_device, ordinal, access_read_write};
        driver.call(set_access, address, total, &access, 1UL);
    } catch (const Error&) {
        if (mapped != 0) driver.library().need(unmap)(address, mapped);
        driver.library().need(address_free)(address, total);
        throw;
    }
    return address;
}

void unmap_pieces(const Driver& driver, Pointer address) {
    // For VMM this attribute covers the whole reservation.
    std::size_t total = 0;
    driver.call(pointer_attribute, &total, pointer_range_size, address);
    driver.call(unmap, address, total);
    driver.call(address_free, address, total);
}

}  // namespace ft::cuda

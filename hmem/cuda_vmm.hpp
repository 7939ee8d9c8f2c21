// Making CUDA's VMM as PyTorch's expandable segments do, for trials and probes.
#pragma once

#include <cstddef>

#include "hmem/cuda_driver.hpp"

namespace ft::cuda {

/// Reserves a range and maps pieces over all of it. They have PyTorch's 20 MiB, or less where that
/// gives at least two. Throws an Error, and then leaves nothing behind.
Pointer map_pieces(const Driver& driver, int ordinal, std::size_t length);

/// Undoes map_pieces().
void unmap_pieces(const Driver& driver, Pointer address);

}  // namespace ft::cuda

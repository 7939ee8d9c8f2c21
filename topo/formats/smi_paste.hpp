#pragma once

#include <cstddef>
#include <span>
#include <string_view>

#include "topo/formats/smi_matrix.hpp"
#include "topo/model/machine.hpp"

namespace ft::smi {

/// The machine of one of the text's `matrices`, with what the text says of that host's ports.
Machine machine_in(std::string_view text, std::span<const Matrix> matrices, std::size_t which);

}  // namespace ft::smi

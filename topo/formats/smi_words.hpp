// The words of nvidia-smi's matrix.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "topo/formats/pasted_text.hpp"
#include "topo/formats/smi_matrix.hpp"

namespace ft::smi {

/// Whether the word is `stem` and a number, as "GPU3" is for "gpu".
bool is_numbered(std::string_view word, std::string_view stem);

std::optional<Cell> parse_cell(std::string_view text);

/// A terminal drops the tab at its right margin, which gives "NODENODE", "NIC9NIC10" or "SYS0-15".
/// This parts each word that consists wholly of the matrix's words.
std::vector<std::string> parted(Words words);

}  // namespace ft::smi

#include "topo/formats/smi_words.hpp"

#include <algorithm>

#include "topo/base/text.hpp"

namespace ft::smi {
namespace {

constexpr std::string_view digits = "0123456789";

/// The length of the label, cell or list of CPUs that `text` starts with, or 0. It is in lower
/// case.
std::size_t first_word_length(std::string_view text) {
    const auto end_of = [&](std::string_view letters, std::size_t from) {
        return std::min(text.find_first_not_of(letters, from), text.size());
    };
    for (const std::string_view stem : {"gpu", "nic", "nv", "mlx4_", "mlx5_", "mlx5_bond_"}) {
        if (text.starts_with(stem) && end_of(digits, stem.size()) > stem.size())
            return end_of(digits, stem.size());
    }
    for (const std::string_view word :
         {"x", "pix", "pxb", "phb", "node", "sys", "soc", "cpu", "n/a"}) {
        if (text.starts_with(word)) return word.size();
    }
    return end_of(digits, 0) > 0 ? end_of("0123456789,-", 0) : 0;
}

}  // namespace

bool is_numbered(std::string_view word, std::string_view stem) {
    return lower(word.substr(0, stem.size())) == stem &&
           parse_integer<std::uint16_t>(word.substr(stem.size()));
}

std::optional<Cell> parse_cell(std::string_view text) {
    const std::string word = lower(text);
    if (word == "x") return Cell{};
    if (word == "soc") return Cell{Path::sys};  // its name before CUDA 9
    for (const Path path : {Path::pix, Path::pxb, Path::phb, Path::node, Path::sys}) {
        if (word == lower(name_of(path))) return Cell{path};
    }
    if (!is_numbered(word, "nv")) return std::nullopt;
    const auto count = parse_integer<std::uint16_t>(word.substr(2)).value_or(0);
    return count > 0 ? std::optional(Cell{std::nullopt, count}) : std::nullopt;
}

std::vector<std::string> parted(Words words) {
    std::vector<std::string> parts;
    for (const std::string& word : words) {
        const std::string lowered = lower(word);
        const std::size_t first = parts.size();
        std::size_t at = 0;
        while (const std::size_t length = first_word_length(std::string_view(lowered).substr(at))) {
            parts.push_back(word.substr(at, length));
            at += length;
        }
        if (at == word.size()) continue;
        parts.resize(first);
        parts.push_back(word);
    }
    return parts;
}

}  // namespace ft::smi

#pragma once

#include <cstddef>
#include <map>
#include <string>
#include <vector>

#include "topo/formats/pasted_text.hpp"
#include "topo/formats/smi_matrix.hpp"

namespace ft::smi {

/// Finds the names of NIC0, NIC1 and so on in the lines after a matrix. The list under
/// "NIC Legend:" decides. Elsewhere, as in prose, only a driver's name such as mlx5_0 counts.
class NicLegend {
public:
    void take(Words words);

    /// Names the matrix's NICs, and warns of those that stay without a name.
    void apply(Matrix& matrix) const;

private:
    enum class Place { before, within, after };

    Place place_ = Place::before;
    std::ptrdiff_t prefix_length_ = 0;              // in words, on the heading's line
    std::map<std::string, std::string> listed_;     // by label in lower case; empty if damaged
    std::map<std::string, std::string> mentioned_;  // the same outside the list
};

}  // namespace ft::smi

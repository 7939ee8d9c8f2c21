#pragma once

#include "topo/formats/port_reports.hpp"
#include "topo/formats/smi_matrix.hpp"
#include "topo/model/machine.hpp"

namespace ft::smi {

/// The simplest machine that has the matrix's paths and those ports. Its PCI addresses are made up,
/// and its warnings say so, along with whatever else had to be guessed.
Machine machine_of(const Matrix& matrix, const ReportedPorts& ports);

}  // namespace ft::smi

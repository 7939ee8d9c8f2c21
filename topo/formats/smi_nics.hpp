#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <vector>

#include "topo/formats/port_reports.hpp"
#include "topo/formats/smi_matrix.hpp"
#include "topo/model/nic.hpp"

namespace ft::smi {

/// What is known of the NICs in a matrix's columns, and a guess where their link layer is not.
/// Both arguments must outlive it.
class MatrixNics {
public:
    MatrixNics(const std::vector<Device>& devices, const ReportedPorts& reported);

    /// Empty unless every NIC's is known, since it would set some apart from their twins.
    [[nodiscard]] PciIdentity identity(std::size_t column) const;
    /// One for each port that is reported, and at least one. They have no place yet.
    [[nodiscard]] std::vector<Nic> ports(std::size_t column) const;
    /// Says what the reports leave out, if there are any.
    void warn_of_gaps(std::vector<std::string>& warnings) const;

private:
    using Ports = ReportedPorts::mapped_type;

    [[nodiscard]] const Ports& ports_of(std::size_t column) const;
    [[nodiscard]] std::optional<Path> path_to_nearest_gpu(std::size_t column) const;
    void follow_reported_twins();
    [[nodiscard]] bool most_gpus_have_roce_nearest() const;
    [[nodiscard]] bool most_untold_nics_are_beside_a_bond() const;

    const std::vector<Device>& devices_;
    const ReportedPorts& reported_;
    Ports unreported_{{1, {}}};
    std::vector<std::size_t> columns_;              // those of NICs
    std::vector<std::optional<Network>> networks_;  // by column; nothing where it is untold
    Network untold_ = Network::infiniband;
    bool has_all_ids_ = true;
};

}  // namespace ft::smi

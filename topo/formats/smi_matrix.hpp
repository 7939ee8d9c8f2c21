#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "topo/model/path.hpp"

/// The text that `nvidia-smi topo -m` prints, as people paste it: among other lines, with tabs or
/// spaces, and with or without its escape codes. smi_machine.hpp makes a Machine of it.
namespace ft::smi {

inline constexpr std::size_t max_columns = 256;

/// Neither member is set on the diagonal, or where the row was not pasted.
struct Cell {
    std::optional<Path> path{};
    std::uint32_t nvlinks = 0;  ///< The matrix shows these in place of the path.
};

/// A column, with its row.
struct Device {
    std::string label;  ///< "GPU0", "NIC0" or "mlx5_0".
    bool is_gpu = false;
    std::string name{};  ///< A NIC's RDMA device. Empty if the legend does not give it.
    std::vector<Cell> cells{};
    std::string
        cpus{};  ///< A GPU's "CPU Affinity" and "NUMA Affinity", as lists. Empty if unknown.
    std::string numa_nodes{};
};

struct Matrix {
    std::vector<Device> devices{};        ///< GPUs first.
    bool shows_nvlinks = true;            ///< `topo -mp` leaves them out.
    std::size_t line = 0;                 ///< Of its first row.
    std::vector<std::string> warnings{};  ///< Of damage that leaves the rest readable.
};

/// Each matrix in the text. Throws an Error that names the line if one is damaged.
std::vector<Matrix> find_matrices(std::string_view text);

}  // namespace ft::smi

#include "core/wording.hpp"

#include <array>

namespace ft {

const char* meaning_of(Path path) {
    constexpr std::array meanings{
        "through at most one PCIe switch", "through several switches, but no host bridge",
        "through one host bridge", "between the host bridges of a NUMA node", "between NUMA nodes"};
    return meanings.at(static_cast<std::size_t>(path));
}

std::string said_of(std::size_t devices, std::string clause) {
    if (devices > 1 && clause.starts_with("it ")) return clause.replace(0, 2, "each");
    if (devices > 1 && clause.starts_with("its ")) return clause.replace(0, 3, "each one's");
    return clause;
}

}  // namespace ft

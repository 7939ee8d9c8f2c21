#pragma once

#include <cstdint>
#include <string>

#include "test/support/sys_tree.hpp"

/// What GPU drivers add to a made-up /sys, /proc and /dev.
namespace ft::test {

/// KFD's topology, which starts with two CPU nodes.
class KfdTree {
public:
    static constexpr unsigned pcie = 2;
    static constexpr unsigned xgmi = 11;
    static constexpr unsigned ualink = 18;

    explicit KfdTree(SysTree& sys);

    /// Returns the node's number. `more` are further lines of its properties.
    unsigned gpu(const std::string& alias, std::uint64_t unique_id = 0,
                 const std::string& more = "");
    /// In both directions. `more` are further lines, such as "max_bandwidth 50000".
    void link(unsigned a, unsigned b, unsigned type, unsigned weight, const std::string& more = "",
              const char* kind = "io_links");

    [[nodiscard]] std::filesystem::path folder() const { return sys_.root() / topology; }

    static constexpr const char* topology = "sys/class/kfd/kfd/topology";

private:
    SysTree& sys_;
    unsigned nodes_ = 2;
    unsigned links_ = 0;
};

/// The entry of NVIDIA's driver for a GPU, with that many MIG instances.
void add_nvidia_gpu(SysTree& sys, const std::string& address, unsigned minor,
                    const std::string& uuid, unsigned instances = 0);

}  // namespace ft::test

#include "test/support/efa_server.hpp"

#include <filesystem>

#include <fmt/format.h>

#include "topo/base/file.hpp"

namespace ft::test {
namespace {

constexpr const char* stand_in_nic = BUILD_DIR "/test/stacks/efa/nic/.libs/libefa-stand-in.so";
constexpr const char* stand_in_runtimes = BUILD_DIR "/test/stacks/efa/gpu/.libs";
/// The newest libfabric, and the rdma-core that both builds need.
constexpr const char* conda_libraries = BUILD_DIR "/conda/lib";

std::string folder_of(Libfabric libfabric) {
    return libfabric == Libfabric::newest ? conda_libraries
                                          : std::string(gpu_libfabric_prefix) + "/lib";
}

}  // namespace

bool EfaServer::is_available(Libfabric libfabric) {
    return std::filesystem::exists(stand_in_nic) &&
           std::filesystem::exists(folder_of(libfabric) + "/libfabric.so.1");
}

EfaServer::EfaServer(Libfabric libfabric, const EfaServerShape& shape, const std::string& world) {
    const unsigned per_node = (shape.gpus + 1) / 2;
    unsigned functions = 0;
    std::string records;
    for (unsigned gpu = 0; gpu < shape.gpus; ++gpu) {
        const unsigned bus = 0x80 * (gpu / per_node) + 0x10 * (1 + gpu % per_node);
        functions += add_switch(bus, shape);
        records += fmt::format("{} pci={};", shape.gpu.vendor == h100.vendor ? "cuda" : "hsa",
                               gpus.back());
    }
    // Like a processor's own functions, they sit on the first bus of each socket.
    constexpr PciIdentity idle{0x8086, 0x09a2, 0x0880};
    for (unsigned index = 0; functions + index < shape.pci_functions; ++index) {
        const unsigned slot = index / 2;
        tree.function(fmt::format("{:02x}:{:02x}.{}", index % 2 * 0x80, slot / 8, slot % 8), idle);
    }
    tree.write("sys/class/infiniband_verbs", {{"abi_version", "6"}});
    tree.write("wire", {});

    env.set("SYSFS_PATH", tree.root() / "sys");
    env.set("FAKE_WORLD", records + world);
    env.set("LD_PRELOAD", stand_in_nic);
    env.set("LD_LIBRARY_PATH",
            fmt::format("{}:{}:{}", stand_in_runtimes, folder_of(libfabric), conda_libraries));
}

unsigned EfaServer::add_switch(unsigned bus, const EfaServerShape& shape) {
    const auto count_functions = [&] {
        return list_folder(tree.root() / "sys/bus/pci/devices").size();
    };
    const std::size_t before = count_functions();
    tree.pci_switch(bus);
    gpus.push_back(fmt::format("0000:{:02x}:00.0", bus + 3));
    tree.function(gpus.back(), shape.gpu);
    tree.write("sys/bus/pci/drivers/efa", {});
    for (unsigned below = bus + 4; below < bus + 4 + shape.efas / shape.gpus; ++below) {
        const std::string address = fmt::format("{:02x}:00.0", below);
        if (shape.infiniband) {
            efas.push_back(fmt::format("mlx5_{}", efas.size()));
            tree.rdma(efas.back(), tree.function(address, {0x15b3, 0x1021, 0x0207}), "InfiniBand");
            continue;
        }
        const SysTree::Path function = tree.function(address, efa);
        tree.link(function / "driver", "sys/bus/pci/drivers/efa");
        efas.push_back(fmt::format("rdmap{}s0", below));
        tree.rdma(efas.back(), function, "Unknown",
                  {{"node_type", "7: unspecified"}, {"ports/1/rate", "100 Gb/sec (4X EDR)"}});
    }
    return static_cast<unsigned>(count_functions() - before);
}

}  // namespace ft::test

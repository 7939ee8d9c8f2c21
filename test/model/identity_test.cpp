#include "topo/model/identity.hpp"

#include <gtest/gtest.h>

namespace ft::test {
namespace {

std::string iface(const PciIdentity& identity, const char* address = "41:00.0") {
    const auto vendor = accelerator_vendor(identity, PciAddress::parse(address).value());
    return vendor ? name_of(iface_of(*vendor)) : "none";
}

TEST(Identity, EachVendorHasItsInterface) {
    EXPECT_EQ(iface({0x10de, 0x2330, 0x0302}), "FI_HMEM_CUDA");
    EXPECT_EQ(iface({0x1002, 0x738c, 0x0380}), "FI_HMEM_ROCR");
    EXPECT_EQ(iface({0x8086, 0x0bd6, 0x0380}), "FI_HMEM_ZE");
    EXPECT_EQ(iface({0x1d0f, 0x7364, 0x0880}), "FI_HMEM_NEURON");
    EXPECT_EQ(iface({0x1d0f, 0x7064, 0x0880}), "FI_HMEM_NEURON");
    EXPECT_EQ(iface({0x1da3, 0x1020, 0x1200}), "FI_HMEM_SYNAPSEAI");
}

TEST(Identity, TheWholeInstinctRangeAndItsVirtualFunctionsCountWhateverTheirClass) {
    for (std::uint16_t device = 0x74a0; device <= 0x74af; ++device)
        EXPECT_EQ(iface({0x1002, device, 0x0b40}), "FI_HMEM_ROCR");
    for (const std::uint16_t device : {0x74b5, 0x74b6, 0x74b9, 0x75a0, 0x75a3, 0x75b0, 0x75b3}) {
        EXPECT_EQ(iface({0x1002, device, std::nullopt}), "FI_HMEM_ROCR");
    }
}

TEST(Identity, UnknownModelsGoByClass) {
    EXPECT_EQ(iface({0x10de, 0x9999, 0x0300}), "FI_HMEM_CUDA");
    EXPECT_EQ(iface({0x1002, 0x9999, 0x1200}), "FI_HMEM_ROCR");
    EXPECT_EQ(iface({0x8086, 0x9999, 0x0300}), "FI_HMEM_ZE");
    EXPECT_EQ(iface({0x1d0f, 0x7764, 0x0880}), "FI_HMEM_NEURON");
    EXPECT_EQ(iface({0x1da3, 0x9999, 0x1200}), "FI_HMEM_SYNAPSEAI");
}

TEST(Identity, LookalikesAreNoAccelerators) {
    EXPECT_EQ(iface({0x1002, 0x515e, 0x0300}), "none");  // ATI's management VGA
    EXPECT_EQ(iface({0x1d0f, 0x1111, 0x0300}), "none");  // Amazon's
    EXPECT_EQ(iface({0x1a03, 0x2000, 0x0300}), "none");  // ASPEED's
    EXPECT_EQ(iface({0x10de, 0x22a3, 0x0680}), "none");  // NVSwitch
    EXPECT_EQ(iface({0x10de, 0x1aef, 0x0403}), "none");  // a GPU's audio function
    EXPECT_EQ(iface({0x10ee, 0x5004, 0x1200}), "none");  // an FPGA
    EXPECT_EQ(iface({0x8086, 0x09c4, 0x1200}), "none");  // Intel's
    EXPECT_EQ(iface({0x8086, 0x4940, 0x0b40}), "none");  // a co-processor
    EXPECT_EQ(iface({0x8086, 0x2021, 0x0880}), "none");  // Trainium's class
}

TEST(Identity, IntelGraphicsAtDevice2IsIntegratedUnlessItIsAKnownAccelerator) {
    EXPECT_EQ(iface({0x8086, 0x9a49, 0x0300}, "00:02.0"), "none");
    EXPECT_EQ(iface({0x8086, 0x9a49, 0x0380}, "00:02.1"), "none");
    EXPECT_EQ(iface({0x8086, 0x0bd6, 0x0380}, "00:02.0"), "FI_HMEM_ZE");
}

TEST(Identity, NetworksGoByIdAndThenByClass) {
    EXPECT_EQ(network_of({0x1d0f, 0xefa3, 0x0200}, true), Network::efa);
    EXPECT_EQ(network_of({0x1d0f, 0xec20, 0x0200}, false), Network::ip);
    EXPECT_EQ(network_of({0x17db, 0x0501, 0x0200}, false), Network::slingshot);
    EXPECT_EQ(network_of({0x1590, 0x0371, 0x0200}, false), Network::slingshot);
    EXPECT_EQ(network_of({0x8086, 0x24f0, 0x0208}, true), Network::omnipath);
    EXPECT_EQ(network_of({0x15b3, 0x6746, 0x0c06}, false), Network::infiniband);
    EXPECT_EQ(network_of({0x14e4, 0x1760, 0x0200}, true), Network::roce);
    EXPECT_EQ(network_of({0x15b3, 0x2100, 0x0801}, false), std::nullopt);  // ConnectX-8 data direct
}

}  // namespace
}  // namespace ft::test

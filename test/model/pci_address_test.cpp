#include "topo/model/pci_address.hpp"

#include <gtest/gtest.h>

#include "topo/model/bandwidth.hpp"

namespace ft::test {
namespace {

TEST(PciAddress, EverySpellingIsOneAddress) {
    for (const char* text : {"0000:0e:00.0", "0000:0E:00.0", "00000000:0E:00.0", "0e:00.0",
                             "0:e:0.0", " 0e:00.0\r\n"}) {
        EXPECT_EQ(PciAddress::parse(text).value().text(), "0000:0e:00.0") << text;
    }
}

TEST(PciAddress, KeepsA32BitDomain) {
    EXPECT_EQ(PciAddress::parse("10000:01:00.0").value().text(), "10000:01:00.0");
    EXPECT_EQ(PciAddress::parse("FFFFFFFF:ff:1f.7").value().domain, 0xffffffffU);
    EXPECT_NE(PciAddress::parse("10000:01:00.0"), PciAddress::parse("0000:01:00.0"));
}

TEST(PciAddress, RefusesWhatIsNone) {
    for (const char* text :
         {"", "0e", "0e:00", "00.0", ":0e:00.0", "0e:00.8", "0e:20.0", "100:00.0", "0:100:00.0",
          "100000000:0e:00.0", "0:0:0e:00.0", "0e:00.0x", "-1:00.0", "0x0e:00.0", "mlx5_0:1"}) {
        EXPECT_FALSE(PciAddress::parse(text)) << text;
    }
}

TEST(Bandwidth, PcieFollowsEachGenerationsEncoding) {
    EXPECT_EQ(Bandwidth::pcie(5, 8)->in_mbps(), 32000U);
    EXPECT_EQ(Bandwidth::pcie(32, 16)->in_mbps(), 504123U);
    EXPECT_EQ(Bandwidth::pcie(64, 16)->in_mbps(), 968000U);
    EXPECT_FALSE(Bandwidth::pcie(16, 0));
}

TEST(Bandwidth, HwlocsFigureEqualsNccls) {
    EXPECT_EQ(Bandwidth::reported_gbps(31.507692F * 8), Bandwidth::pcie(16, 16));
}

TEST(Bandwidth, HalfALinkIsInTheClassOfHalfTheLanes) {
    for (const double rate : {8, 16, 32, 64}) {
        EXPECT_EQ((*Bandwidth::pcie(rate, 16) / 2).speed_class(),
                  Bandwidth::pcie(rate, 8)->speed_class());
    }
}

}  // namespace
}  // namespace ft::test

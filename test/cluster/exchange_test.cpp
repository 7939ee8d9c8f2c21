#include "topo/cluster/exchange.hpp"

#include <cstring>

#include <gmock/gmock.h>

#include "test/support/scratch.hpp"

namespace ft::test {
namespace {

using namespace cluster;
using testing::HasSubstr;

/// The error of rank 0 when rank 1 sends these in the three rounds, the last padded to its length.
std::string error_beside(std::vector<std::string> theirs) {
    const auto all_gather = [&](unsigned round, std::string_view mine, char* all) {
        theirs.at(round).resize(mine.size(), ' ');
        std::memcpy(all, mine.data(), mine.size());
        std::memcpy(all + mine.size(), theirs[round].data(), mine.size());
        return 0;
    };
    return error_of([&] {
        cluster::exchange(
            2, [] { return Record{.ranks = 2, .host = "a"}; }, all_gather);
    });
}

std::string error_beside_record(const std::string& record) {
    return error_beside({"ft1+0100", "ft1+0000", record});
}

TEST(Exchange, TheRoundsOfVersion1AreUnderstood) {
    EXPECT_EQ(error_beside_record(R"({"rank":1,"ranks":2,"host":"b","pci":null})"), "no error");
    EXPECT_EQ(error_beside({"ft1-0004", "ft1+0000", "why\x1b"}), "rank 1 failed: why\\x1b");
}

TEST(Exchange, ARankWithoutMemoryEndsItBeforeTheLastRound) {
    EXPECT_EQ(error_beside({"ft1+0100", "ft1-0000"}),
              "rank 1 has no memory for all ranks' records");
}

TEST(Exchange, WhatIsWrongWithAnotherRanksRecordNamesThatRank) {
    EXPECT_THAT(error_beside({"ft2+0100"}), HasSubstr("rank 1 sent 'ft2+0100'"));
    EXPECT_THAT(error_beside_record(R"({"format":2})"),
                HasSubstr("rank 1: the record has format 2"));
    EXPECT_THAT(error_beside_record(R"({"rank":1,"ho)"), HasSubstr("rank 1: the record is cut"));
    EXPECT_EQ(error_beside_record(R"({"rank":0,"ranks":2,"host":"b","pci":null})"),
              "rank 1: it calls itself rank 0");
    EXPECT_EQ(error_beside_record(R"({"rank":1,"ranks":3,"host":"b","pci":null})"),
              "rank 1: it is not of a job of 2 ranks");
}

}  // namespace
}  // namespace ft::test

#include <sys/resource.h>

#include <fmt/format.h>
#include <gmock/gmock.h>

#include "test/support/runtimes.hpp"
#include "test/support/scratch.hpp"
#include "topo/load/input.hpp"
#include "topo/plan/plan.hpp"

namespace ft::test {
namespace {

std::string repeated(std::size_t count, const std::function<std::string(std::size_t)>& item) {
    std::string text;
    for (std::size_t index = 0; index < count; ++index) text += item(index);
    return text;
}

std::string devices(std::size_t first, std::size_t count, const char* pci_class) {
    return repeated(count, [&](std::size_t index) {
        return fmt::format(R"(<pci busid="{:x}:{:x}:0.0" class="{}"/>)", (first + index) / 256,
                           (first + index) % 256, pci_class);
    });
}

std::string on_node(unsigned id, const std::string& body) {
    return fmt::format(R"(<cpu numaid="{}">{}</cpu>)", id, body);
}

TEST(Limits, PastThemTheRefusalIsClearAndFitsUnderACapOnMemory) {
    const char* const gpu = "0x030200";
    const char* const nic = "0x020700";
    const std::vector<std::pair<std::string, const char*>> cases{
        {std::string(8'000'000, '<'), "more than 1000000 tags"},
        {on_node(0, devices(0, 66'000, gpu)), "more than 65536 bridges and devices"},
        {on_node(0, "<nic>" +
                        repeated(20'000,
                                 [](std::size_t index) {
                                     return fmt::format(R"(<net name="{}"/>)", index);
                                 }) +
                        "</nic>"),
         "more than 16384 NICs"},
        {repeated(1100, [](std::size_t id) { return on_node(id, ""); }),
         "more than 1024 NUMA nodes"},
        {on_node(0, devices(0, 4001, gpu) + devices(5000, 4000, nic)),
         "too many accelerators share too many NICs"},
        {on_node(0, devices(0, 2049, gpu)) +
             on_node(1, devices(3000, 1, gpu) + devices(4000, 4096, nic)),
         "too many accelerators share"}};
    in_child([&] {
#if !defined(__SANITIZE_ADDRESS__) && !defined(__SANITIZE_THREAD__)
        const rlimit cap{std::size_t{512} << 20U, std::size_t{512} << 20U};
        ASSERT_EQ(setrlimit(RLIMIT_DATA, &cap), 0);
#endif
        for (const auto& next : cases) {
            EXPECT_THAT(error_of([&] {
                            make_plan(read_recording("<system>" + next.first + "</system>"), {});
                        }),
                        testing::HasSubstr(next.second));
        }
    });
}

TEST(Limits, BorrowingCostsTheAcceleratorsTimesTheirNics) {
    const Plan plan = make_plan(
        read_recording("<system>" + on_node(0, devices(0, 80, "0x030200")) +
                       on_node(1, devices(100, 1, "0x030200") + devices(200, 400, "0x020700")) +
                       "</system>"),
        {});
    EXPECT_EQ(plan.accelerators[79].rails.size(), 400U);
}

}  // namespace
}  // namespace ft::test

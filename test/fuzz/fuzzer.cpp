// libFuzzer's entry. FUZZ_TARGET names the target.
#include <cstdint>

#include "test/fuzz/targets.hpp"
#include "topo/base/settings.hpp"

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
    static const ft::test::FuzzTarget target =
        ft::test::fuzz_targets().at(ft::environment("FUZZ_TARGET").value_or(""));
    ft::test::run_target(target, {reinterpret_cast<const char*>(data), size});
    return 0;
}

// usage: on_efa_server nvidia|amd WORLD PROGRAM [ARGUMENT...]
// Runs a program on a made-up server of two GPUs and four EFAs. WORLD has further records for
// FAKE_WORLD. The program must bring its own libfabric, rdma-core and GPU runtimes.
#include <iostream>

#include "test/support/efa_server.hpp"
#include "test/support/process.hpp"
#include "topo/base/settings.hpp"

int main(int count, char** words) {
    namespace test = ft::test;
    if (count < 4) return 2;
    const std::string libraries = ft::environment("LD_LIBRARY_PATH").value_or("");
    const test::EfaServerShape shape{.gpu = std::string(words[1]) == "amd" ? test::mi300x
                                                                           : test::h100};
    test::EfaServer server(test::Libfabric::with_gpus, shape, words[2]);
    server.env.set("LD_LIBRARY_PATH", libraries);
    const test::Outcome outcome = test::run_program({words + 3, words + count});
    std::cout << outcome.out;
    std::cerr << outcome.err;
    return outcome.status;
}

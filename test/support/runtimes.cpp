#include "test/support/runtimes.hpp"

#include <dlfcn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cstdio>
#include <cstdlib>
#include <stdexcept>

#include <fmt/format.h>
#include <gtest/gtest.h>

#include "topo/base/settings.hpp"

namespace ft::test {

std::string fake_gpus(const Machine& machine) {
    std::string world;
    for (const Accelerator& gpu : machine.accelerators) {
        if (gpu.vendor == Vendor::nvidia) world += fmt::format("cuda pci={};", gpu.pci.text());
        if (gpu.vendor == Vendor::intel) world += fmt::format("ze pci={};", gpu.pci.text());
        for (std::uint8_t index = 0; gpu.vendor == Vendor::amd && index < gpu.partitions; ++index) {
            PciAddress alias = gpu.pci;
            alias.function |= index;
            world += fmt::format("hsa pci={} uuid={:08x}{:08x};", alias.text(), gpu.pci.domain,
                                 gpu.pci.bus);
        }
    }
    return world;
}

std::string fake_nics(const Machine& machine, Provider provider, const std::string& options) {
    std::string world = fmt::format("provider name={} {};", name_of(provider), options);
    for (const Nic& nic : machine.nics) {
        const ProviderEntry* const entry = nic.entry_of(provider);
        if (entry == nullptr || !nic.pci || nic.state == PortState::down) continue;
        world += fmt::format("nic domain={} pci={} gbps={};", entry->domain(Endpoint::rdm),
                             nic.pci->text(), nic.line_rate.value_or(Bandwidth()).in_mbps() / 1000);
    }
    return world;
}

void use_fakes(ScopedEnv& scope, const std::string& world) {
    const auto prepend = [&](const char* variable, const std::string& folder) {
        const std::string rest = environment(variable).value_or("");
        scope.set(variable, rest.empty() ? folder : folder + ":" + rest);
    };
    scope.set("FAKE_WORLD", world);
    scope.set("FABTOPO_CACHE", "off");
    prepend("LD_LIBRARY_PATH", fake_vendor_folder);
    prepend("FI_PROVIDER_PATH", fake_provider_folder);
}

void* load_fake(const std::string& name) {
    const std::filesystem::path path = BUILD_DIR "/test/fakes/" + name;
    void* const handle = dlopen((path.parent_path() / ".libs" / path.filename()).c_str(), RTLD_NOW);
    if (handle == nullptr) throw std::runtime_error(dlerror());
    return handle;
}

void in_child(const std::function<void()>& body) {
    constexpr int skipped = 77;
    static_cast<void>(std::fflush(nullptr));
    const pid_t child = fork();
    if (child == 0) {
        try {
            body();
        } catch (const std::exception& error) {
            ADD_FAILURE() << "exception: " << error.what();
        }
        std::exit(testing::Test::HasFailure() ? 1 : testing::Test::IsSkipped() ? skipped : 0);
    }
    int status = -1;
    waitpid(child, &status, 0);
    if (WIFEXITED(status) && WEXITSTATUS(status) == skipped) GTEST_SKIP();
    EXPECT_EQ(status, 0) << "the test's process failed, as shown above";
}

}  // namespace ft::test

#pragma once

#include "test/hmem/rig.hpp"

namespace ft::test {

/// Two NVIDIA GPUs with four rails each, and one accelerator of each other kind.
class Bench {
public:
    explicit Bench(const std::string& provider_options = "", const std::string& more = "",
                   const std::string& bad_rail = "", const std::string& provider = "efa")
        : rig(machine,
              fake_gpus(machine) + "neuron efa=" + machine.nics[10].pci->text() + ";" + more + ";" +
                  replaced(nics(provider_options, bad_rail), "name=efa", "name=" + provider)),
          domains(provider.c_str(), FI_RMA | FI_HMEM) {
        Rig::start({"cuda", "hip6", "ze", "neuron"});
    }

    [[nodiscard]] Buffer memory(fake::Owner owner, fake::Kind kind = fake::Kind::device,
                                int device = 0) const {
        return rig.lookup(fake::allocate(owner, kind, device, mebibyte) + 100, 10000);
    }
    [[nodiscard]] Registration on_rails(const Buffer& buffer,
                                        fabtopo_dmabuf policy = FABTOPO_DMABUF_DEFAULT) const {
        fabtopo_cxx::MrOptions options;
        options.dmabuf = policy;
        return {rig.topology(), buffer, domains.all, options};
    }
    [[nodiscard]] std::string failure(const Buffer& buffer,
                                      fabtopo_dmabuf policy = FABTOPO_DMABUF_DEFAULT) const {
        std::string message = error_of([&] { static_cast<void>(on_rails(buffer, policy)); });
        EXPECT_EQ(fake::adjust("region", 0), 0);
        return message;
    }

    const Machine machine = machine_with({{"11:00.0", nvidia_gpu, 1, 4},
                                          {"22:00.0", nvidia_gpu, 1, 4},
                                          {"33:00.0", amd_gpu},
                                          {"44:00.0", intel_gpu},
                                          {"55:00.0", trainium},
                                          {"66:00.0", gaudi}});
    const Rig rig;
    Domains domains;

private:
    [[nodiscard]] std::string nics(const std::string& options, const std::string& bad_rail) const {
        const std::string records = fake_nics(machine, Provider::efa, "wide_attr " + options);
        return bad_rail.empty() ? records
                                : replaced(records, "domain=e2-rdm", "domain=e2-rdm " + bad_rail);
    }
};

}  // namespace ft::test

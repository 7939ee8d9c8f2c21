// libfabric reads and writes a program's structs at the sizes of the API version that was asked
// for.
// `./dev newest` runs these with older headers on a newer libfabric.
#include <dlfcn.h>

#include "test/hmem/rig.hpp"
#include "topo/base/mr_abi.hpp"

namespace ft::test {
namespace {

/// 1.20 added `src_addr`.
std::size_t error_entry_size(std::uint32_t api) {
    return offsetof(fi_cq_err_entry, err_data_size) + sizeof(std::size_t) +
           (api >= FI_VERSION(1, 20) ? sizeof(fi_addr_t) : 0);
}

std::uint32_t default_version_of(decltype(fabtopo_getinfo)* getinfo) {
    const Machine machine = machine_with({{"11:00.0"}});
    const Rig rig(machine, fake_nics(machine, Provider::efa));
    const fabtopo_cxx::Info info(fabtopo_cxx::detail::call<fi_info*>(
        getinfo, rig.topology().get(), &rig.topology().nics()[0], 0, nullptr));
    return info->fabric_attr->api_version;
}

TEST_IN_CHILD(ApiVersion, TheDefaultHasNoLargerStructsThanTheCallersHeaders) {
    const std::uint32_t version = default_version_of(fabtopo_getinfo);
    EXPECT_LE(error_entry_size(version), sizeof(fi_cq_err_entry));
    EXPECT_LE(mr_attr_size(version), sizeof(fi_mr_attr));
    EXPECT_GE(version, std::min<std::uint32_t>(fi_version(), FI_VERSION(1, 18)));
}

TEST_IN_CHILD(ApiVersion, ACallerWithoutTheHeadersWrapperGetsOneWithDmabufs) {
    void* const symbol = dlsym(RTLD_DEFAULT, "fabtopo_getinfo");
    EXPECT_EQ(default_version_of(reinterpret_cast<decltype(fabtopo_getinfo)*>(symbol)),
              std::min(fi_version(), dmabuf_api_version));
}

}  // namespace
}  // namespace ft::test

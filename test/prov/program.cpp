#include "test/prov/program.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <cstdio>
#include <cstring>
#include <iostream>
#include <stdexcept>
#include <utility>

#include <gtest/gtest.h>
#include <rdma/fi_errno.h>

#include "test/support/runtimes.hpp"
#include "test/support/scratch.hpp"
#include "topo/base/file.hpp"

namespace ft::test {
namespace {

char* copy_of(const char* text) { return text != nullptr ? strdup(text) : nullptr; }

/// Says which libfabric LD_LIBRARY_PATH led to.
class PrintLibfabric : public testing::Environment {
    void SetUp() override {
        std::printf("running on libfabric %u.%u\n", FI_MAJOR(fi_version()), FI_MINOR(fi_version()));
    }
};
[[maybe_unused]] const auto* const printer = testing::AddGlobalTestEnvironment(new PrintLibfabric);

}  // namespace

std::string log_of_child(const std::function<void()>& body) {
    constexpr unsigned limit_seconds = 300;
    Scratch scratch;
    const std::string log = scratch.write("stderr", "");
    in_child([&] {
        dup2(open(log.c_str(), O_WRONLY | O_APPEND), STDERR_FILENO);
        alarm(limit_seconds);
        body();
    });
    std::string text = read_file(log);
    if (testing::Test::HasFailure()) std::cerr << text;
    return text;
}

InfoList get_infos(const Hints& hints) {
    const InfoList request(fi_allocinfo(), fi_freeinfo);
    request->caps = hints.caps;
    request->mode = FI_CONTEXT;
    request->ep_attr->type = hints.type;
    request->fabric_attr->prov_name = copy_of(hints.provider);
    request->domain_attr->name = copy_of(hints.domain);
    request->domain_attr->mr_mode = hints.mr_mode;
    request->domain_attr->threading = hints.threading;
    fi_info* list = nullptr;
    const int status = fi_getinfo(hints.api, nullptr, nullptr, 0, request.get(), &list);
    if (status != -FI_ENODATA) require(status, "fi_getinfo");
    return {status == 0 ? list : nullptr, fi_freeinfo};
}

std::vector<std::string> stacks_of(const InfoList& list) {
    std::vector<std::string> stacks;
    for (const fi_info* info = list.get(); info != nullptr; info = info->next)
        stacks.emplace_back(info->fabric_attr->prov_name);
    return stacks;
}

std::vector<std::string> domains_of(const InfoList& list) {
    std::vector<std::string> domains;
    for (const fi_info* info = list.get(); info != nullptr; info = info->next)
        domains.emplace_back(info->domain_attr->name);
    return domains;
}

void require(long status, const char* call) {
    if (status < 0)
        throw std::runtime_error(std::string(call) + ": " + fi_strerror(static_cast<int>(-status)));
}

void CloseFid::operator()(fid* object) const { EXPECT_EQ(fi_close(object), 0); }

OpenDomain::OpenDomain(const Hints& hints) : info(get_infos(hints)) {
    // tcp of libfabric 1.17 ignores the hinted name, and no test may open another interface than
    // lo.
    while (info && hints.domain != nullptr &&
           std::strcmp(info->domain_attr->name, hints.domain) != 0)
        info.reset(std::exchange(info->next, nullptr));
    if (!info) require(-FI_ENODATA, "fi_getinfo");
    fid_fabric* new_fabric = nullptr;
    require(fi_fabric(info->fabric_attr, &new_fabric, nullptr), "fi_fabric");
    fabric.reset(new_fabric);
    fid_domain* new_domain = nullptr;
    require(fi_domain(new_fabric, info.get(), &new_domain, nullptr), "fi_domain");
    domain.reset(new_domain);
}

}  // namespace ft::test

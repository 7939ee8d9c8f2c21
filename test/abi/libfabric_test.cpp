#include <rdma/fi_endpoint.h>

#include "test/abi/same_abi.hpp"
#include "topo/base/mr_abi.hpp"

namespace ft::test {
namespace {

TEST(Abi, TheSizeOfLibfabricsMrAttr) {
    EXPECT_EQ(mr_attr_size(FI_VERSION(FI_MAJOR_VERSION, FI_MINOR_VERSION)), sizeof(fi_mr_attr));
}

TEST(Abi, LibfabricsDmabuf) {
#ifdef FI_MR_DMABUF
    SAME_VALUE(mr_dmabuf_flag, FI_MR_DMABUF);
    SAME_VALUE(cuda_api_permitted_option, FI_OPT_CUDA_API_PERMITTED);
    SAME_VALUE(sizeof(MrDmabuf), sizeof(fi_mr_dmabuf));
    SAME_MEMBER(MrDmabuf, offset, fi_mr_dmabuf, offset);
    SAME_MEMBER(MrDmabuf, length, fi_mr_dmabuf, len);
    SAME_MEMBER(MrDmabuf, base, fi_mr_dmabuf, base_addr);
    SAME_MEMBER(fi_mr_attr, mr_iov, fi_mr_attr, dmabuf);
#else
    GTEST_SKIP() << "these headers are older than libfabric 1.20";
#endif
}

}  // namespace
}  // namespace ft::test

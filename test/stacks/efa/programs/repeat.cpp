// Registers memory on the first domain again and again, closes it each time, and prints what that
// did to the process and to the stand-in NIC. Its arguments are words of the form KEY or KEY=VALUE:
//
//   memory=cuda|rocm|host|vmm|managed|pool    cuda by default
//   register=library          with fabtopo_register(). Otherwise it never calls fabtopo:
//   register=iface            with fi_mr_regattr(), naming the interface itself; the default
//   times=N                   10,000 by default
//   same                      the same range each time, and not a new one
//   twice                     each new range twice
//   reallocate                halfway, frees the memory and gets new memory at its address
//   api=MINOR                 the API version 1.MINOR; 20 by default
#include <malloc.h>

#include <array>
#include <cstring>
#include <filesystem>
#include <iostream>

#include <rdma/fi_domain.h>

#include "test/stacks/efa/programs/program.hpp"

namespace {

using program::require;

constexpr std::size_t length = 65536;

long open_descriptors() {
    return std::distance(std::filesystem::directory_iterator("/proc/self/fd"), {});
}

class Repeater {
public:
    explicit Repeater(const fake::Record& options) : options_(options) {
        fi_info* const hints = fi_allocinfo();
        hints->caps = FI_MSG | FI_RMA | FI_HMEM;
        hints->ep_attr->type = FI_EP_RDM;
        hints->domain_attr->mr_mode =
            FI_MR_LOCAL | FI_MR_VIRT_ADDR | FI_MR_ALLOCATED | FI_MR_PROV_KEY | FI_MR_HMEM;
        require(fi_getinfo(FI_VERSION(1, options.number("api", 20)), nullptr, nullptr, 0, hints,
                           &info_),
                "fi_getinfo");
        fi_freeinfo(hints);
        std::cout << "on " << info_->fabric_attr->prov_name << "\n";
        require(fi_fabric(info_->fabric_attr, &fabric_, nullptr), "fi_fabric");
        require(fi_domain(fabric_, info_, &domain_, nullptr), "fi_domain");
        if (options.text("register") == "library")
            program::require_fabtopo(fabtopo_open(nullptr, &topology_));
    }

    /// Gives the reason of a failure.
    std::string register_and_close(char* address) {
        return topology_ != nullptr ? with_library(address) : with_libfabric(address);
    }

    void close() {
        require(fi_close(&domain_->fid), "closing the domain");
        require(fi_close(&fabric_->fid), "closing the fabric");
    }

private:
    std::string with_library(char* address) {
        fabtopo_buffer buffer{};
        buffer.size = sizeof buffer;
        program::require_fabtopo(fabtopo_lookup(topology_, address, length, &buffer, nullptr));
        const fabtopo_domain domain{sizeof domain, domain_, info_, nullptr, 0};
        fabtopo_registration* registration = nullptr;
        if (fabtopo_register(topology_, &buffer, &domain, nullptr, &registration) != 0)
            return fabtopo_last_error();
        program::require_fabtopo(fabtopo_deregister(registration));
        return {};
    }

    std::string with_libfabric(char* address) {
        const iovec range{address, length};
        std::array<fi_mr_attr, 2> attr{};  // room for the members of later versions
        attr[0].mr_iov = &range;
        attr[0].iov_count = 1;
        attr[0].access = program::all_rights;
        const std::string memory = options_.text("memory");
        attr[0].iface = memory == "host"   ? FI_HMEM_SYSTEM
                        : memory == "rocm" ? FI_HMEM_ROCR
                                           : FI_HMEM_CUDA;
        attr[0].device.cuda = program::gpu;
        fid_mr* mr = nullptr;
        if (const int status = fi_mr_regattr(domain_, attr.data(), 0, &mr))
            return fi_strerror(-status);
        require(fi_close(&mr->fid), "closing the region");
        return {};
    }

    const fake::Record& options_;
    fi_info* info_ = nullptr;
    fid_fabric* fabric_ = nullptr;
    fid_domain* domain_ = nullptr;
    fabtopo* topology_ = nullptr;
};

void repeat(const fake::Record& options) {
    Repeater repeater(options);
    fake::context_stack().push_back(program::gpu);  // as cudaSetDevice() does
    char* const memory = program::allocate(options.text("memory", "cuda"));
    const unsigned times = options.number("times", 10000);
    const long descriptors = open_descriptors();
    const int regions = fake::adjust("region", 0);
    const int pinnings = fake::adjust("pinning", 0);
    std::size_t heap = 0;
    std::size_t most_heap = 0;
    unsigned failures = 0;
    std::string failure;
    for (unsigned round = 0; round < times; ++round) {
        if (options.has("reallocate") && round == times / 2) {
            const fake::Block block = fake::block_at(fake::Owner::cuda, memory).value();
            fake::release(block.base);
            fake::allocate(block.owner, block.kind, block.device, block.size, block.base);
        }
        const unsigned place = options.has("twice") ? round / 2 : round;
        failure = repeater.register_and_close(memory + (options.has("same") ? 0 : place % 4000));
        failures += failure.empty() ? 0 : 1;
        // What is made once, or grows to a bound, has done so in the first half.
        std::size_t& highest = round < times / 2 ? heap : most_heap;
        if (round % 16 == 0) highest = std::max(highest, mallinfo2().uordblks);
    }
    std::cout << "failures " << failures << "\ndescriptors lost "
              << open_descriptors() - descriptors << "\nregions open "
              << fake::adjust("region", 0) - regions << "\npinnings "
              << fake::adjust("pinning", 0) - pinnings << "\nbytes lost each time "
              << (std::max(most_heap, heap) - heap) / times << "\n"
              << failure << "\n";
    repeater.close();
    std::cout << "regions open at the end " << fake::adjust("region", 0) - regions << "\n";
}

}  // namespace

int main(int argc, char** argv) {
    try {
        repeat(program::options_of(argc, argv));
    } catch (const std::exception& error) {
        std::cerr << error.what() << "\n";
        return 1;
    }
    return 0;
}

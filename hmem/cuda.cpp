// NVIDIA's runtime, through CUDA's driver API.
#include <algorithm>
#include <string_view>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "hmem/cuda_driver.hpp"
#include "hmem/cuda_vmm.hpp"
#include "hmem/host_memory.hpp"
#include "hmem/runtimes.hpp"
#include "topo/base/error.hpp"
#include "topo/base/text.hpp"

namespace ft {
namespace {

class Cuda : public Runtime, cuda::Driver {
public:
    Cuda(const Library& loaded, const Runtimes& all)
        : Runtime(RuntimeKind::cuda), Driver(loaded), all_(all) {}

    bool is_started() override {
        cuda::Device handle = 0;
        return device_get_(&handle, 0) == cuda::success;
    }

    std::optional<Allocation> find(std::uintptr_t address, std::uintptr_t /*end*/) override {
        std::array names{cuda::pointer_context,     cuda::pointer_memory_type,
                         cuda::pointer_is_managed,  cuda::pointer_ordinal,
                         cuda::pointer_range_start, cuda::pointer_range_size};
        cuda::Context context = nullptr;
        unsigned type = 0;
        unsigned managed = 0;
        int ordinal = 0;
        cuda::Pointer start = 0;
        std::size_t size = 0;
        std::array<void*, names.size()> values{&context, &type, &managed, &ordinal, &start, &size};
        // It fails before cuInit, and succeeds with zeros for a pointer that is not CUDA's.
        if (pointer_attributes_(names.size(), names.data(), values.data(), address) !=
                cuda::success ||
            type == 0)
            return std::nullopt;
        Allocation allocation{MemoryKind::device, {ordinal, context}, start + size};
        if (managed != 0) {
            allocation.kind = MemoryKind::managed;
        } else if (type == cuda::memory_host) {
            allocation.kind = MemoryKind::pinned;
        } else if (context == nullptr) {
            refine_if_vmm(address, allocation);
        }
        return allocation;
    }

    std::string version() override {
        int number = 0;
        if (library().need(cuda::driver_version)(&number) != cuda::success) return {};
        return fmt::format("{}.{}", number / 1000, number % 1000 / 10);
    }

    /// Memory without an owner is served by the thread's own context, else by the first device's.
    void enter(const Owner& owner) override {
        cuda::Context context = context_at_hand(owner);
        const bool retains = context == nullptr;
        if (retains) call(primary_retain_, cuda::primary_retain, &context, handle_of(owner));
        const cuda::Result result = context_push_(context);
        if (result != cuda::success && retains) primary_release_(handle_of(owner));
        check(result, cuda::context_push.name);
    }

    void leave(const Owner& owner) noexcept override {
        cuda::Context popped = nullptr;
        context_pop_(&popped);
        if (context_at_hand(owner) == nullptr) primary_release_(handle_of(owner));
    }

    std::optional<bool> can_export(int ordinal) override {
        return has_attribute(ordinal, cuda::attribute_dmabuf);
    }

    Dmabuf export_dmabuf(std::uintptr_t address, std::size_t length, bool pcie) override {
        const std::uintptr_t first = address / page_size() * page_size();
        const std::size_t size =
            (address - first + length + page_size() - 1) / page_size() * page_size();
        int descriptor = -1;
        const cuda::Result result = library().need(cuda::export_range)(
            &descriptor, first, size, cuda::handle_dmabuf, pcie ? cuda::mapping_pcie : 0);
        if (result == cuda::success) return {Descriptor(descriptor), address - first};
        if (const std::string cause = why_not_for_rdma(address, length); !cause.empty())
            throw Error(EOPNOTSUPP, "{}", cause);
        if (is_from_pool(address))
            throw Error(EOPNOTSUPP, "{}, which CUDA does not export; {}", from_pool, pool_cure);
        throw error_of(result, cuda::export_range.name);
    }

    std::string why_not_for_rdma(std::uintptr_t address, std::size_t length) override {
        std::string cause;
        for_each_piece(address, length, [&](std::uintptr_t piece, MemoryKind kind) {
            if (!is_barred_from_rdma(piece)) return true;
            if (kind == MemoryKind::vmm) {
                cause =
                    "it is VMM memory that was not made for GPUDirect RDMA; set "
                    "allocFlags.gpuDirectRDMACapable in the properties for cuMemCreate, or under "
                    "PyTorch upgrade, or set PYTORCH_CUDA_ALLOC_CONF=expandable_segments:False";
            } else if (is_from_pool(piece)) {
                cause = fmt::format("{}, which has no GPUDirect RDMA; {}", from_pool, pool_cure);
            }
            return false;
        });
        return cause;
    }

    bool synchronize_copies(std::uintptr_t address, std::size_t length) override {
        return for_each_piece(address, length, [&](std::uintptr_t piece, MemoryKind /*kind*/) {
            // Setting it waits for the copies that are under way, even if it was set before.
            unsigned value = 0;
            if (pointer_attribute_(&value, cuda::pointer_sync_memops, piece) == cuda::success &&
                value != 0)
                return true;
            value = 1;
            return set_attribute_(&value, cuda::pointer_sync_memops, piece) == cuda::success;
        });
    }

    std::uint64_t allocation_id(std::uintptr_t address, std::size_t length) override {
        std::uint64_t all = 0;
        const auto add = [&](std::uintptr_t piece, MemoryKind /*kind*/) {
            unsigned long long id = 0;
            call(pointer_attribute_, cuda::pointer_attribute, &id, cuda::pointer_buffer_id, piece);
            all = mix_ids(all, id);
            return true;
        };
        if (!for_each_piece(address, length, add))
            throw Error(EFAULT, "CUDA no longer has all the memory at {:#x}", address);
        return all;
    }

    void* allocate(int ordinal, std::size_t length) override {
        const ContextScope scope(this, {ordinal});
        cuda::Pointer pointer = 0;
        call(cuda::allocate, &pointer, length);
        keep_context(ordinal);
        return reinterpret_cast<void*>(pointer);
    }

    void* allocate_vmm(int ordinal, std::size_t length) override {
        const ContextScope scope(this, {ordinal});
        if (!has_attribute(ordinal, cuda::attribute_vmm_rdma))
            throw Error(ENOSYS, "CUDA's device {} has no VMM for GPUDirect RDMA", ordinal);
        const cuda::Pointer pointer = cuda::map_pieces(*this, ordinal, length);
        keep_context(ordinal);
        return reinterpret_cast<void*>(pointer);
    }

    void free_vmm(void* address, const Owner& owner) override {
        {
            const ContextScope scope(this, owner);
            cuda::unmap_pieces(*this, reinterpret_cast<cuda::Pointer>(address));
        }
        primary_release_(handle_of(owner));
    }

    void free(void* address, const Owner& owner) override {
        {
            const ContextScope scope(this, owner);
            call(cuda::free, reinterpret_cast<cuda::Pointer>(address));
        }
        primary_release_(handle_of(owner));
    }

    void copy(void* to, const void* from, std::size_t length, const Owner& owner) override {
        const ContextScope scope(this, owner);
        call(cuda::copy, reinterpret_cast<cuda::Pointer>(to), reinterpret_cast<cuda::Pointer>(from),
             length);
        call(cuda::context_synchronize);
    }

private:
    static constexpr const char* from_pool = "it is from a stream-ordered pool (cudaMallocAsync)";
    static constexpr const char* pool_cure =
        "allocate it with cudaMalloc or cuMemCreate, or under PyTorch take backend:cudaMallocAsync "
        "out of PYTORCH_CUDA_ALLOC_CONF";

    /// Null where a primary context must be retained.
    [[nodiscard]] cuda::Context context_at_hand(const Owner& owner) const noexcept {
        cuda::Context context = owner.context;
        if (context == nullptr && !owner.ordinal) context_current_(&context);
        return context;
    }

    /// Our own memory lasts only as long as its context, so it holds a reference until it is freed.
    void keep_context(int ordinal) {
        cuda::Context context = nullptr;
        call(primary_retain_, cuda::primary_retain, &context, handle_of({ordinal}));
    }

    /// An older driver rejects an attribute that it does not know.
    [[nodiscard]] bool has_attribute(int ordinal, int attribute) const {
        int value = 0;
        return library().need(cuda::device_attribute)(&value, attribute, handle_of({ordinal})) ==
                   cuda::success &&
               value != 0;
    }

    /// Calls `visit` with an address in each allocation or piece of the range, until it says false.
    /// False also if the range has a hole.
    template <typename Visit>
    bool for_each_piece(std::uintptr_t address, std::size_t length, Visit visit) {
        for (const std::uintptr_t end = address + length; address < end;) {
            const auto piece = find(address, end);
            if (!piece || piece->end <= address || !visit(address, piece->kind)) return false;
            address = piece->end.value();
        }
        return true;
    }

    /// Of device memory, only a pool's has no context and is not VMM.
    bool is_from_pool(std::uintptr_t address) {
        const auto allocation = find(address, address + 1);
        return allocation && allocation->kind == MemoryKind::device &&
               allocation->owner.context == nullptr;
    }

    /// False where the driver does not say. Only the call for one attribute knows this one.
    [[nodiscard]] bool is_barred_from_rdma(std::uintptr_t address) const {
        unsigned capable = 0;
        return pointer_attribute_(&capable, cuda::pointer_is_rdma_capable, address) ==
                   cuda::success &&
               capable == 0;
    }

    std::vector<RuntimeDevice> list_devices() override {
        const cuda::Result result = library().need(cuda::init)(0);
        if (result == cuda::stub_library)
            throw Error(ENOSYS, "libcuda.so.1 is the SDK's stub, not the driver's library");
        if (result == cuda::no_device) return {};
        check(result, cuda::init.name, ENOSYS);
        int count = 0;
        call(cuda::device_count, &count);
        std::vector<RuntimeDevice> devices;
        for (int ordinal = 0; ordinal < count; ++ordinal) devices.push_back(describe(ordinal));
        return devices;
    }

    RuntimeDevice describe(int ordinal) {
        const cuda::Device handle = handle_of({ordinal});
        std::array<char, 256> text{};
        const auto room = static_cast<int>(text.size() - 1);
        call(cuda::device_bus_id, text.data(), room, handle);
        const auto address = PciAddress::parse(text.data());
        if (!address)
            throw Error(ENOSYS, "it gives device {} the address '{}'", ordinal, text.data());
        RuntimeDevice device = device_at(all_.machine(), *address, handle);
        if (!device.accelerator) return device;

        call(cuda::device_name, text.data(), room, handle);
        const std::string_view name = text.data();
        constexpr std::string_view mlopart = "MLOPart";
        device.partition = 0;
        if (const std::size_t at = name.find(mlopart); at != std::string_view::npos) {
            const std::string_view rest = trim(name.substr(at + mlopart.size()));
            device.partition =
                parse_integer<std::uint32_t>(rest.substr(0, rest.find_first_not_of("0123456789")));
        } else if (name.find("MIG") != std::string_view::npos) {
            device.partition = mig_index(handle);
        }
        if (!device.partition)
            device.doubt =
                fmt::format("neither its name nor NVML tells which partition '{}' is", name);
        return device;
    }

    std::optional<std::uint32_t> mig_index(cuda::Device handle) {
        try {
            cuda::Uuid uuid{};
            call(cuda::device_uuid, &uuid, handle);
            const std::string wanted = fmt::format("mig{:02x}", fmt::join(uuid.bytes, ""));
            for (MigInstance instance : all_.list_mig()()) {
                std::erase(instance.uuid, '-');
                if (lower(instance.uuid) == wanted) return instance.index;
            }
        } catch (const Error&) {
            // The accelerator, and so the rails, are known all the same.
        }
        return std::nullopt;
    }

    /// For VMM the range attributes cover the whole reservation, mapped or not.
    void refine_if_vmm(std::uintptr_t address, Allocation& allocation) {
        cuda::Handle handle = 0;
        if (handle_retain_(&handle, reinterpret_cast<void*>(address)) != cuda::success)
            return;  // a pool's
        cuda::AllocationProperties properties{};
        const cuda::Result result = handle_properties_(&properties, handle);
        handle_release_(handle);
        check(result, cuda::handle_properties.name);
        if (properties.location_type == cuda::location_device) {
            allocation.owner.ordinal = properties.location_id;
        } else if (properties.location_type != cuda::location_invisible &&
                   is_host_readable(address).value_or(false)) {
            allocation = {MemoryKind::pinned, {}, address + 1};
            return;
        } else {
            // It is on the host or on a GPU that we cannot see, whatever the pointer's ordinal
            // says.
            allocation.owner.ordinal.reset();
        }
        cuda::Pointer start = 0;
        std::size_t size = 0;
        // Any current context will do, and the owner's may be costly to make.
        if (address_range_(&start, &size, address) != cuda::success) {
            const ContextScope scope(this, allocation.owner);
            call(address_range_, cuda::address_range, &start, &size, address);
        }
        allocation.kind = MemoryKind::vmm;
        allocation.end = start + size;
    }

    [[nodiscard]] cuda::Device handle_of(const Owner& owner) const noexcept {
        cuda::Device handle = -1;  // which the next call rejects
        device_get_(&handle, owner.ordinal.value_or(0));
        return handle;
    }

    const Runtimes& all_;
    // What a lookup calls is resolved once.
    Function<cuda::pointer_attributes> pointer_attributes_ =
        library().need(cuda::pointer_attributes);
    Function<cuda::pointer_attribute> pointer_attribute_ = library().need(cuda::pointer_attribute);
    Function<cuda::pointer_set_attribute> set_attribute_ =
        library().need(cuda::pointer_set_attribute);
    Function<cuda::context_current> context_current_ = library().need(cuda::context_current);
    Function<cuda::address_range> address_range_ = library().need(cuda::address_range);
    Function<cuda::handle_retain> handle_retain_ = library().need(cuda::handle_retain);
    Function<cuda::handle_release> handle_release_ = library().need(cuda::handle_release);
    Function<cuda::handle_properties> handle_properties_ = library().need(cuda::handle_properties);
    Function<cuda::device_get> device_get_ = library().need(cuda::device_get);
    Function<cuda::primary_retain> primary_retain_ = library().need(cuda::primary_retain);
    Function<cuda::primary_release> primary_release_ = library().need(cuda::primary_release);
    Function<cuda::context_push> context_push_ = library().need(cuda::context_push);
    Function<cuda::context_pop> context_pop_ = library().need(cuda::context_pop);
};

}  // namespace

RuntimeEntry entry_of(RuntimeTag<RuntimeKind::cuda> /*tag*/) {
    return {cuda::sonames, make_runtime<Cuda>, visible_to_cuda};
}

}  // namespace ft

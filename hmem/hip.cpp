#include <algorithm>
#include <atomic>

#include "hmem/hip_abi.hpp"
#include "hmem/hsa.hpp"
#include "topo/base/error.hpp"

namespace ft {
namespace {

class Hip : public Runtime {
public:
    Hip(const Library& library, const Runtimes& all)
        : Runtime(RuntimeKind::hip), library_(library), all_(all) {}

    std::optional<Allocation> find(std::uintptr_t address) override {
        // Any call would start HIP, which has no memory while HSA is not started.
        Hsa* const below = loaded_hsa();
        const auto info = below != nullptr ? below->pointer_info(address) : std::nullopt;
        if (below != nullptr && !info) return std::nullopt;
        // HIP puts what it did not allocate on device 0, and imported memory on the importer. So
        // HSA has the word on all that it knows, unless that may be managed memory.
        const bool hsa_knows =
            info && info->type != hsa::pointer_unknown && info->type != hsa::pointer_reserved;
        if (hsa_knows && !below->is_host_allocation(*info)) return std::nullopt;

        void* const pointer = reinterpret_cast<void*>(address);
        hip::PointerAttributes attributes{};
        if (!succeeds(pointer_attributes_(&attributes, pointer))) return std::nullopt;
        const auto kind = kind_of(attributes, info);
        void* base = nullptr;
        std::size_t size = 0;
        // For memory that is not its own, HIP gives a range from 0 without end.
        if (!kind || !succeeds(address_range_(&base, &size, pointer)) || base == nullptr)
            return std::nullopt;
        return Allocation{
            *kind, {attributes.device}, reinterpret_cast<std::uintptr_t>(base) + size};
    }

    std::string version() override {
        const Hsa* const below = loaded_hsa();
        if (below != nullptr && !below->pointer_info(reinterpret_cast<std::uintptr_t>(this)))
            return {};
        const int number = version_number();
        return fmt::format("{}.{}", number / 10'000'000, number / 100'000 % 100);
    }

    std::optional<bool> can_export(int ordinal) override {
        return all_.load(RuntimeKind::hsa).can_export(ordinal);
    }

    Dmabuf export_dmabuf(std::uintptr_t address, std::size_t length, bool pcie) override {
        return all_.load(RuntimeKind::hsa).export_dmabuf(address, length, pcie);
    }

    void* allocate(int ordinal, std::size_t length) override {
        int previous = 0;
        call(hip::get_device, &previous);
        call(hip::set_device, ordinal);
        void* address = nullptr;
        const hip::Result result = library_.need(hip::allocate)(&address, length);
        call(hip::set_device, previous);
        check(result, hip::allocate.name);
        return address;
    }

    void free(void* address, const Owner& /*owner*/) override { call(hip::free, address); }

    void copy(void* to, const void* from, std::size_t length, const Owner& /*owner*/) override {
        call(hip::copy, to, from, length, hip::copy_by_address);
        call(hip::synchronize);
    }

private:
    std::vector<RuntimeDevice> list_devices() override {
        int count = 0;
        const hip::Result result = library_.need(hip::device_count)(&count);
        if (result == hip::no_device) return {};
        check(result, hip::device_count.name, ENOSYS);
        std::vector<HipFacts> facts;
        for (int ordinal = 0; ordinal < count; ++ordinal) facts.push_back(facts_of(ordinal));

        std::string no_match =
            "no one HSA agent has its address and UUID, and the visibility variables do not "
            "explain the order";
        std::vector<std::optional<std::size_t>> matches(facts.size());
        std::vector<RuntimeDevice> agents;
        try {
            auto& below = static_cast<Hsa&>(all_.load(RuntimeKind::hsa));
            agents = below.devices();
            matches = match_hip_to_agents(facts, below.agents());
        } catch (const Error& error) {
            no_match = fmt::format("HSA is unavailable: {}", error.what());
        }
        std::vector<RuntimeDevice> devices;
        for (std::size_t at = 0; at < facts.size(); ++at)
            devices.push_back(matches[at] ? agents[*matches[at]]
                                          : without_agent(facts, at, no_match));
        return devices;
    }

    [[nodiscard]] RuntimeDevice without_agent(const std::vector<HipFacts>& facts, std::size_t at,
                                              const std::string& why) const {
        const PciAddress address = facts[at].address;
        RuntimeDevice device = device_at(all_.machine(), address, static_cast<int>(at));
        if (!device.accelerator) return device;
        if (std::ranges::count(facts, address, &HipFacts::address) > 1) device.partition.reset();
        if (facts[at].has_function &&
            all_.machine().accelerators[*device.accelerator].pci.function == 0 &&
            std::ranges::count(facts, address, &HipFacts::address) == 1)
            device.partition = address.function;
        device.doubt = why;
        return device;
    }

    HipFacts facts_of(int ordinal) {
        std::array<char, 32> text{};
        call(hip::device_bus_id, text.data(), static_cast<int>(text.size() - 1), ordinal);
        const auto address = PciAddress::parse(text.data());
        if (!address)
            throw Error(ENOSYS, "it gives device {} the address '{}'", ordinal, text.data());
        HipFacts facts{*address, version_number() >= hip::version_6_2};
        hip::Uuid uuid{};
        if (auto* const device_uuid = library_.find(hip::device_uuid);
            device_uuid != nullptr && succeeds(device_uuid(&uuid, ordinal)))
            facts.uuid =
                "GPU-" + std::string(uuid.digits.begin(), std::ranges::find(uuid.digits, '\0'));
        return facts;
    }

    std::optional<MemoryKind> kind_of(const hip::PointerAttributes& attributes,
                                      const std::optional<hsa::PointerInfo>& info) {
        if (attributes.is_managed != 0) return MemoryKind::managed;
        if (info && info->type != hsa::pointer_unknown) return std::nullopt;
        const hip::MemoryTypes types =
            version_number() >= hip::version_6_0 ? hip::types_from_6 : hip::types_of_5;
        if (attributes.type == types.host) return MemoryKind::pinned;
        if (attributes.type != types.device) return std::nullopt;
        // Older HSA runtimes do not know mapped VMM.
        return info ? MemoryKind::vmm : MemoryKind::device;
    }

    [[nodiscard]] Hsa* loaded_hsa() const {
        return static_cast<Hsa*>(all_.loaded(RuntimeKind::hsa));
    }

    int version_number() {
        if (int number = 0; version_ == 0) {
            check(runtime_version_(&number), hip::runtime_version.name);
            version_ = number;
        }
        return version_;
    }

    /// The program's own hipGetLastError() must not see a failure of ours.
    [[nodiscard]] bool succeeds(hip::Result result) const {
        if (result != hip::success) last_error_();
        return result == hip::success;
    }

    void check(hip::Result result, const char* function, int code = EIO) const {
        if (!succeeds(result))
            throw Error(result == hip::out_of_memory ? ENOMEM : code, "{} gives error {}", function,
                        result);
    }

    template <typename Signature, typename... Args>
    void call(Symbol<Signature> symbol, Args... args) const {
        check(library_.need(symbol)(args...), symbol.name);
    }

    Library library_;
    const Runtimes& all_;
    std::atomic<int> version_ = 0;
    Function<hip::runtime_version> runtime_version_ = library_.need(hip::runtime_version);
    Function<hip::last_error> last_error_ = library_.need(hip::last_error);
    Function<hip::pointer_attributes> pointer_attributes_ = library_.need(hip::pointer_attributes);
    Function<hip::address_range> address_range_ = library_.need(hip::address_range);
};

}  // namespace

std::unique_ptr<Runtime> make_hip(const Library& library, const Runtimes& all) {
    return std::make_unique<Hip>(library, all);
}

}  // namespace ft

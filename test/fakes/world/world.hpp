#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <vector>

/// The made-up hardware behind the fake vendor libraries and the fake provider, in a shared library
/// of its own so that they and a test see one state. test/support/runtimes.hpp says how to use it.
namespace fake {

/// One record of FAKE_WORLD: "cuda pci=0000:13:00.0 name=H100".
struct Record {
    std::string kind;
    std::map<std::string, std::string> values;

    [[nodiscard]] bool has(const std::string& key) const { return values.contains(key); }
    [[nodiscard]] std::string text(const std::string& key, const std::string& otherwise = "") const;
    [[nodiscard]] unsigned number(const std::string& key, unsigned otherwise = 0) const;
};

/// FAKE_WORLD is read once, by the first of these calls.
const std::vector<Record>& records(const std::string& kind);
/// The one record of that kind, or an empty one.
const Record& setting(const std::string& kind);

/// The entries of a comma-separated list.
std::vector<std::string> entries(const std::string& list);
/// Those of `all` that a variable of plain numbers picks; all if it is not set.
std::vector<Record> filtered(const std::vector<Record>& all, const char* variable);

struct Address {
    unsigned domain = 0;
    unsigned bus = 0;
    unsigned device = 0;
    unsigned function = 0;
};
Address address_of(const std::string& text);
/// From hex digits, with any dashes.
void copy_hex(const std::string& digits, unsigned char* bytes, std::size_t count);

enum class Owner { cuda, rocm, ze, neuron };
enum class Kind {
    device,
    pool,  ///< Level Zero's pool is the aligned 2 MiB that start with such a block.
    pinned,
    locked,
    managed,
    vmm,
    vmm_without_rdma,  ///< CUDA's, made without gpuDirectRDMACapable.
    host_vmm,
    unmapped_host_vmm,  ///< CUDA's, to which the processor has been given no access.
    invisible_vmm,      ///< CUDA's, imported from a GPU that the process cannot see.
    imported_vmm,       ///< ROCm's, from another process.
    reserved,           ///< ROCm's, which the CPU can read.
};

struct Block {
    Owner owner = Owner::cuda;
    Kind kind = Kind::device;
    /// CUDA's ordinal, the place among HSA's GPU agents or among the records; -1 for a hidden GPU.
    int device = 0;
    char* base = nullptr;
    std::size_t size = 0;
    char* contents = nullptr;   ///< As with real device memory, the CPU cannot touch `base`.
    std::uint64_t id = 0;       ///< No two blocks of a process have the same.
    bool syncs_copies = false;  ///< CUDA's SYNC_MEMOPS.
};

/// Addresses that fault, with a page to spare at each end.
char* reserve(std::size_t size);
/// The whole reservation that holds the address.
std::span<char> reservation_at(const void* address);
/// At `at`, which is reserved, else in a reservation of its own. Blocks that are neighbours in a
/// reservation have their contents side by side.
char* allocate(Owner owner, Kind kind, int device, std::size_t size, char* at = nullptr);
bool release(const void* base);
void set_syncs_copies(const void* base, bool value);
std::optional<Block> block_at(Owner owner, const void* address);
/// Where the bytes of host memory, or of `owner`'s, really are.
char* contents_of(Owner owner, const void* address);

/// Counts a call of a vendor's function, on this thread.
void count_call();
std::size_t calls();

/// Whether cuInit, hsa_init or zeInit was called, and whether HIP or NVML was.
enum class Library { cuda, hsa, hip, ze, nvml };
void start(Library library);
bool is_started(Library library);

/// This thread's stack of CUDA contexts, each given as its device's ordinal.
std::vector<int>& context_stack();
/// Counters that must come back to where they were: "context", "handle", "region", "nvml",
/// "mapping", "reservation". One more only grows: "pinning", the stand-in NIC's registrations.
int adjust(const char* counter, int by);

struct Export {
    std::uintptr_t first = 0;
    std::size_t size = 0;
    bool pcie = false;
};
/// A real descriptor of that size, which starts with this description.
int open_dmabuf(const Export& description);

/// What reached the provider's fi_mr_regattr.
struct Registration {
    std::string domain;
    int iface = 0;
    std::uint64_t device = 0;  ///< All 64 bits of the union.
    std::uintptr_t address = 0;
    std::size_t length = 0;
    std::uint64_t access = 0;
    std::uint64_t key = 0;
    std::uint64_t flags = 0;
    bool tail_is_zero = true;  ///< The members that later versions of the struct have.
    std::optional<int> context{};
    std::optional<Export> dmabuf{};
    bool enabled = false;
};

/// Also appends "DOMAIN iface=N device=N context=N" to the file FAKE_LOG, if that is set.
std::size_t record(const Registration& registration);
void mark_enabled(std::size_t index);
std::vector<Registration> registrations();
void forget_registrations();

}  // namespace fake

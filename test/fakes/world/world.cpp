#include "test/fakes/world/world.hpp"

#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <cstdlib>
#include <fstream>
#include <mutex>
#include <sstream>
#include <string_view>

namespace fake {
namespace {

struct Reservation {
    std::span<char> addresses;
    char* contents = nullptr;
};

struct State {
    std::mutex mutex;
    std::map<const char*, Block> blocks;
    std::map<const char*, Reservation> reservations;
    std::uint64_t last_block_id = 0;
    std::map<std::string_view, int> counters{{"context", 0}, {"handle", 0},  {"region", 0},
                                             {"nvml", 0},    {"mapping", 0}, {"reservation", 0},
                                             {"pinning", 0}};
    std::vector<Registration> registrations;
    std::array<std::atomic<bool>, 5> started{};
};

State& state() {
    static auto* const only = new State;  // libfabric's destructor may still need it
    return *only;
}

std::map<std::string, std::vector<Record>>* parse_world() {
    auto* const kinds = new std::map<std::string, std::vector<Record>>;
    const char* const text = std::getenv("FAKE_WORLD");
    std::istringstream all(text != nullptr ? text : "");
    for (std::string line; std::getline(all, line, ';');) {
        std::istringstream words(line);
        Record record;
        words >> record.kind;
        for (std::string word; words >> word;) {
            const std::size_t sign = word.find('=');
            record.values[word.substr(0, sign)] =
                sign == std::string::npos ? "" : word.substr(sign + 1);
        }
        (*kinds)[record.kind].push_back(record);
    }
    return kinds;
}

char* map_pages(std::size_t size, int protection) {
    return static_cast<char*>(
        mmap(nullptr, size, protection, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0));
}

/// The caller holds the lock, and has reserved the address.
Reservation& reservation_of(const void* address) {
    return std::prev(state().reservations.upper_bound(static_cast<const char*>(address)))->second;
}

thread_local std::size_t call_count = 0;

}  // namespace

std::string Record::text(const std::string& key, const std::string& otherwise) const {
    return has(key) ? values.at(key) : otherwise;
}

unsigned Record::number(const std::string& key, unsigned otherwise) const {
    return has(key) ? static_cast<unsigned>(std::stoul(values.at(key), nullptr, 0)) : otherwise;
}

const std::vector<Record>& records(const std::string& kind) {
    static const auto* const kinds = parse_world();
    static const std::vector<Record> none;
    const auto found = kinds->find(kind);
    return found != kinds->end() ? found->second : none;
}

const Record& setting(const std::string& kind) {
    static const Record empty;
    return records(kind).empty() ? empty : records(kind).front();
}

std::vector<std::string> entries(const std::string& list) {
    std::vector<std::string> items;
    std::istringstream stream(list);
    for (std::string item; std::getline(stream, item, ',');) items.push_back(item);
    return items;
}

std::vector<Record> filtered(const std::vector<Record>& all, const char* variable) {
    const char* const list = std::getenv(variable);
    if (list == nullptr) return all;
    std::vector<Record> picked;
    for (const std::string& entry : entries(list)) {
        if (entry.find_first_not_of("0123456789") != std::string::npos ||
            std::stoul(entry) >= all.size())
            break;
        picked.push_back(all[std::stoul(entry)]);
    }
    return picked;
}

Address address_of(const std::string& text) {
    Address address;
    char separator = 0;
    std::istringstream(text) >> std::hex >> address.domain >> separator >> address.bus >>
        separator >> address.device >> separator >> address.function;
    return address;
}

void copy_hex(const std::string& digits, unsigned char* bytes, std::size_t count) {
    std::string plain = digits;
    std::erase(plain, '-');
    plain.resize(2 * count, '0');
    for (std::size_t at = 0; at < count; ++at)
        bytes[at] = static_cast<unsigned char>(std::stoul(plain.substr(2 * at, 2), nullptr, 16));
}

char* reserve(std::size_t size) {
    const auto page = static_cast<std::size_t>(getpagesize());
    char* const first = map_pages(size + 3 * page, PROT_NONE) + page;
    const std::lock_guard lock(state().mutex);
    state().reservations[first] = {{first, size}};
    return first;
}

std::span<char> reservation_at(const void* address) {
    const std::lock_guard lock(state().mutex);
    return reservation_of(address).addresses;
}

// NOLINTNEXTLINE(readability-non-const-parameter): `at` becomes the block, which is written
char* allocate(Owner owner, Kind kind, int device, std::size_t size, char* at) {
    Block block{owner, kind, device, at != nullptr ? at : reserve(size), size};
    const std::lock_guard lock(state().mutex);
    if (kind == Kind::pinned || kind == Kind::locked || kind == Kind::managed ||
        kind == Kind::host_vmm || kind == Kind::reserved) {
        mprotect(block.base, size, PROT_READ | PROT_WRITE);
        block.contents = block.base;
    } else {
        auto& [addresses, contents] = reservation_of(block.base);
        if (contents == nullptr) contents = map_pages(addresses.size(), PROT_READ | PROT_WRITE);
        block.contents = contents + (block.base - addresses.data());
    }
    block.id = ++state().last_block_id;
    state().blocks[block.base] = block;
    return block.base;
}

bool release(const void* base) {
    const std::lock_guard lock(state().mutex);
    return state().blocks.erase(static_cast<const char*>(base)) == 1;
}

void set_syncs_copies(const void* base, bool value) {
    const std::lock_guard lock(state().mutex);
    state().blocks.at(static_cast<const char*>(base)).syncs_copies = value;
}

std::optional<Block> block_at(Owner owner, const void* address) {
    const std::lock_guard lock(state().mutex);
    auto next = state().blocks.upper_bound(static_cast<const char*>(address));
    if (next == state().blocks.begin()) return std::nullopt;
    const Block& block = (--next)->second;
    return block.owner == owner && address < block.base + block.size ? std::optional(block)
                                                                     : std::nullopt;
}

char* contents_of(Owner owner, const void* address) {
    auto* const bytes = static_cast<char*>(const_cast<void*>(address));
    const auto block = block_at(owner, address);
    return block ? block->contents + (bytes - block->base) : bytes;
}

void count_call() { ++call_count; }
std::size_t calls() { return call_count; }

void start(Library library) { state().started.at(static_cast<std::size_t>(library)) = true; }
bool is_started(Library library) { return state().started.at(static_cast<std::size_t>(library)); }

std::vector<int>& context_stack() {
    thread_local std::vector<int> stack;
    return stack;
}

int adjust(const char* counter, int by) {
    const std::lock_guard lock(state().mutex);
    return state().counters.at(counter) += by;
}

int open_dmabuf(const Export& description) {
    const int descriptor = memfd_create("fake-dmabuf", MFD_CLOEXEC);
    const auto size = static_cast<off_t>(std::max(description.size, sizeof description));
    return ftruncate(descriptor, size) == 0 &&
                   pwrite(descriptor, &description, sizeof description, 0) > 0
               ? descriptor
               : -1;
}

std::size_t record(const Registration& registration) {
    const std::lock_guard lock(state().mutex);
    if (const char* const log = std::getenv("FAKE_LOG")) {
        std::ofstream(log, std::ios::app)
            << registration.domain << " iface=" << registration.iface
            << " device=" << registration.device << " context=" << registration.context.value_or(-1)
            << "\n";
    }
    state().registrations.push_back(registration);
    return state().registrations.size() - 1;
}

void mark_enabled(std::size_t index) {
    const std::lock_guard lock(state().mutex);
    state().registrations.at(index).enabled = true;
}

void forget_registrations() {
    const std::lock_guard lock(state().mutex);
    state().registrations.clear();
}

std::vector<Registration> registrations() {
    const std::lock_guard lock(state().mutex);
    return state().registrations;
}

}  // namespace fake

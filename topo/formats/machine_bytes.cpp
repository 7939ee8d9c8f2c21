// The members follow each other in the order of snapshot_keys.hpp, without their keys. Numbers are
// as the processor has them, and a text, list or map starts with its length.
#include "topo/formats/machine_bytes.hpp"

#include <concepts>
#include <cstring>
#include <type_traits>

#include "topo/base/error.hpp"
#include "topo/formats/snapshot_check.hpp"
#include "topo/formats/snapshot_keys.hpp"

namespace ft::snapshot {
namespace {

/// Visits each number, choice and length of a value. `Derived` reads, writes or describes them.
template <typename Derived>
class Walk {
public:
    void need(const char* key, auto& value) { (*this)(key, value); }
    void flag(const char* key, bool& value) { (*this)(key, value); }
    void operator()(const char* key, auto& value) {
        self().name(key);
        member(value);
    }

    template <typename Value>
    void member(Value& value) {
        if constexpr (std::is_same_v<Value, bool>) {
            choice(value, 2);
        } else if constexpr (std::is_enum_v<Value>) {
            choice(value, words(value).size());
        } else if constexpr (std::is_integral_v<Value>) {
            self().raw(&value, sizeof value);
        } else {
            keys(*this, value);
        }
    }

    void member(PciAddress& address) {
        member(address.domain);
        member(address.bus);
        choice(address.device, 32);
        choice(address.function, 8);
    }

    void member(Bandwidth& bandwidth) {
        std::uint64_t mbps = bandwidth.in_mbps();
        member(mbps);
        self().require(mbps >= 1 && mbps <= max_mbps);
        bandwidth = Bandwidth::mbps(mbps);
    }

    template <std::size_t Size>
    void member(std::array<std::uint8_t, Size>& bytes) {
        self().raw(bytes.data(), Size);
    }

    void member(std::string& text) {
        text.resize(self().length(text.size()));
        self().raw(text.data(), text.size());
    }

    template <typename First, typename Second>
    void member(std::pair<First, Second>& pair) {
        member(pair.first);
        member(pair.second);
    }

    template <typename Value>
    void member(std::optional<Value>& value) {
        bool known = value.has_value() || Derived::fills_everything;
        member(known);
        if (!known) return value.reset();
        if (!value) value.emplace();
        member(*value);
    }

    template <typename Item>
    void member(std::vector<Item>& items) {
        const std::size_t count = self().length(items.size());
        self().require(count <= Tree::max_nodes);
        items.resize(count);
        for (Item& item : items) member(item);
    }

    template <typename Key, typename Value>
    void member(std::map<Key, Value>& entries) {
        const std::size_t count = self().length(entries.size());
        auto next = entries.begin();
        for (std::size_t at = 0; at < count; ++at) {
            Key key = next != entries.end() ? next++->first : Key{};
            member(key);
            member(entries[key]);
        }
    }

private:
    Derived& self() { return static_cast<Derived&>(*this); }

    template <typename Value>
    void choice(Value& value, std::size_t choices) {
        auto byte = static_cast<std::uint8_t>(value);
        self().choose(byte, choices);
        value = static_cast<Value>(byte);
    }
};

/// A digest of every key, size and number of choices, which changes whenever the bytes' meaning
/// does.
class LayoutWalk : public Walk<LayoutWalk> {
public:
    static constexpr bool fills_everything = true;

    void name(const char* key) { text_ += key; }
    void raw(void* /*data*/, std::size_t size) { text_ += static_cast<char>(size); }
    void choose(std::uint8_t& /*byte*/, std::size_t choices) { raw(nullptr, choices); }
    static std::size_t length(std::size_t /*present*/) { return 1; }
    static void require(bool /*holds*/) {}

    static std::size_t digest() {
        LayoutWalk walk;
        Contents contents;
        walk.member(contents);
        return std::hash<std::string>()(walk.text_);
    }

private:
    std::string text_;
};

class WriteWalk : public Walk<WriteWalk> {
public:
    static constexpr bool fills_everything = false;

    static void name(const char* /*key*/) {}
    void raw(void* data, std::size_t size) { bytes.append(static_cast<char*>(data), size); }
    void choose(std::uint8_t& byte, std::size_t /*choices*/) { member(byte); }
    std::size_t length(std::size_t present) {
        auto count = static_cast<std::uint32_t>(present);
        member(count);
        return present;
    }
    static void require(bool /*holds*/) {}

    std::string bytes;
};

class ReadWalk : public Walk<ReadWalk> {
public:
    static constexpr bool fills_everything = false;

    explicit ReadWalk(std::string_view bytes) : rest_(bytes) {}

    static void name(const char* /*key*/) {}
    void raw(void* data, std::size_t size) {
        require(size <= rest_.size());
        std::memcpy(data, rest_.data(), size);
        rest_.remove_prefix(size);
    }
    void choose(std::uint8_t& byte, std::size_t choices) {
        member(byte);
        require(byte < choices);
    }
    /// Each item takes a byte at least, so no length can ask for much more memory than the bytes.
    std::size_t length(std::size_t /*present*/) {
        std::uint32_t count = 0;
        member(count);
        require(count <= rest_.size());
        return count;
    }
    static void require(bool holds) {
        if (!holds) refuse();
    }
    void require_end() const { require(rest_.empty()); }

private:
    /// Apart from require(), which is then small enough to be inlined for each byte.
    [[noreturn, gnu::noinline]] static void refuse() {
        throw Error(EINVAL, "the machine's bytes are damaged");
    }

    std::string_view rest_;
};

}  // namespace
}  // namespace ft::snapshot

namespace ft {

std::string machine_to_bytes(const Machine& machine) {
    std::size_t layout = snapshot::LayoutWalk::digest();
    snapshot::Contents contents{nodes_of(machine.tree), machine};
    snapshot::WriteWalk walk;
    walk.member(layout);
    walk.member(contents);
    return std::move(walk.bytes);
}

Machine machine_from_bytes(std::string_view bytes) {
    snapshot::ReadWalk walk(bytes);
    std::size_t layout = 0;
    walk.member(layout);
    if (layout != snapshot::LayoutWalk::digest())
        throw Error(EPROTO, "the machine is from another build of fabtopo; restart the program");
    snapshot::Contents contents;
    walk.member(contents);
    walk.require_end();
    return checked_machine(std::move(contents.nodes), std::move(contents.machine));
}

}  // namespace ft

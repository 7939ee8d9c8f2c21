// Turns values into JSON and back by their types. snapshot_keys.hpp says which member has which
// key.
#include "topo/formats/snapshot.hpp"

#include <algorithm>
#include <concepts>
#include <limits>
#include <type_traits>

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <nlohmann/json.hpp>

#include "config.h"
#include "topo/base/error.hpp"
#include "topo/base/text.hpp"
#include "topo/formats/anonymize.hpp"
#include "topo/formats/json_document.hpp"
#include "topo/formats/snapshot_check.hpp"
#include "topo/formats/snapshot_keys.hpp"
#include "topo/formats/snapshot_upgrade.hpp"

namespace ft::snapshot {
namespace {

using Json = nlohmann::json;
using Uuid = decltype(FabricId::id);

template <typename Type>
concept Enum = std::is_enum_v<Type>;

class Writer {
public:
    template <typename Value>
    void need(const char* key, Value& value) {
        object_[key] = encode(value);
    }
    template <typename Value>
    void operator()(const char* key, Value& value) {
        if constexpr (requires { value.empty(); }) {
            if (value.empty()) return;
        }
        need(key, value);
    }
    template <typename Value>
    void operator()(const char* key, std::optional<Value>& value) {
        if (value) need(key, *value);
    }
    void flag(const char* key, bool& value) {
        if (value) need(key, value);
    }

    template <typename Value>
    static Json encode(Value& value) {
        if constexpr (std::is_integral_v<Value>) {
            return value;
        } else if constexpr (Enum<Value>) {
            return words(value).at(static_cast<std::size_t>(value));
        } else {
            Writer writer;
            keys(writer, value);
            return std::move(writer.object_);
        }
    }

private:
    static Json encode(PciAddress& address) { return address.text(); }
    static Json encode(Bandwidth& bandwidth) { return bandwidth.in_mbps(); }
    static Json encode(Uuid& id) { return fmt::format("{:02x}", fmt::join(id, "")); }

    /// A name need not be UTF-8, and a JSON string must be.
    static Json encode(std::string& text) {
        Json string = text;
        try {
            if (std::ranges::any_of(text, [](char byte) { return (byte & 0x80) != 0; }))
                static_cast<void>(string.dump());
        } catch (const Json::type_error&) {
            return std::vector<unsigned char>(text.begin(), text.end());
        }
        return string;
    }

    template <typename Item>
    static Json encode(std::vector<Item>& items) {
        Json list = Json::array();
        for (Item& item : items) list.push_back(encode(item));
        return list;
    }

    template <typename Key, typename Value>
    static Json encode(std::map<Key, Value>& entries) {
        Json object = Json::object();
        for (auto& [fixed_key, value] : entries) {
            Key key = fixed_key;
            object[encode(key).template get<std::string>()] = encode(value);
        }
        return object;
    }

    template <typename Key, typename Value>
    static Json encode(std::map<std::pair<Key, Key>, Value>& entries) {
        Json list = Json::array();
        for (auto& [pair, value] : entries) {
            auto [from, to] = pair;
            list.push_back(Json::array({encode(from), encode(to), encode(value)}));
        }
        return list;
    }

    Json object_ = Json::object();
};

/// A value of the document. It knows its way from the top, which only an error spells out.
class Reader {
public:
    explicit Reader(const Json& value, const Reader* parent = nullptr, std::string_view key = {},
                    std::size_t index = 0)
        : value_(value), parent_(parent), key_(key), index_(index) {}

    template <typename Value>
    void need(const char* key, Value& value) const {
        if (!take(key, value)) refuse(fmt::format("has no \"{}\"", key));
    }
    template <typename Value>
    void operator()(const char* key, Value& value) const {
        take(key, value);
    }
    void flag(const char* key, bool& value) const { take(key, value); }

private:
    template <typename Value>
    bool take(const char* key, Value& value) const {
        const auto found = value_.find(std::string_view(key));
        if (found == value_.end() || found->is_null()) return false;
        Reader(*found, this, key).decode(value);
        return true;
    }

    [[nodiscard]] std::string path() const {
        const std::string above = parent_ != nullptr ? parent_->path() : "";
        if (parent_ != nullptr && parent_->value_.is_array())
            return fmt::format("{}[{}]", above, index_);
        return fmt::format("{}{}{}", above, above.empty() ? "" : ".", key_.substr(0, 60));
    }

    [[noreturn]] void refuse(std::string_view problem) const {
        throw Error(EINVAL, "{} {}", parent_ != nullptr ? path() : "the snapshot", problem);
    }

    [[nodiscard]] const std::string& string() const {
        if (!value_.is_string()) refuse("is not a string");
        return value_.get_ref<const std::string&>();
    }

    [[nodiscard]] std::uint64_t number(std::uint64_t least, std::uint64_t most) const {
        // jq 1.6 and JavaScript hold numbers as doubles, and so round 2^64 - 1 up.
        if (most == Health::unlimited && value_.is_number_float() && value_.get<double>() == 0x1p64)
            return most;
        const auto* const found = value_.get_ptr<const Json::number_unsigned_t*>();
        if (found == nullptr || *found < least || *found > most)
            refuse(fmt::format("is not a whole number from {} to {}", least, most));
        return *found;
    }

    [[nodiscard]] std::size_t length() const {
        if (!value_.is_array()) refuse("is not a list");
        return value_.size();
    }

    [[nodiscard]] Reader item(std::size_t index) const {
        return Reader(value_[index], this, {}, index);
    }

    template <typename Value>
    void decode(Value& value) const {
        if constexpr (std::is_integral_v<Value>) {
            value = static_cast<Value>(number(0, std::numeric_limits<Value>::max()));
        } else if constexpr (Enum<Value>) {
            constexpr auto known = words(Value{});
            const auto found = std::find(known.begin(), known.end(), lower(string()));
            if (found == known.end())
                refuse(
                    fmt::format("is '{:.60}', and none of {}", string(), fmt::join(known, ", ")));
            value = static_cast<Value>(found - known.begin());
        } else {
            if (!value_.is_object()) refuse("is not an object");
            keys(*this, value);
        }
    }

    void decode(bool& value) const {
        if (!value_.is_boolean()) refuse("is not true or false");
        value = value_.get<bool>();
    }

    void decode(Bandwidth& bandwidth) const { bandwidth = Bandwidth::mbps(number(1, max_mbps)); }

    void decode(PciAddress& address) const {
        const auto parsed = PciAddress::parse(string());
        if (!parsed) refuse("is not a PCI address");
        address = *parsed;
    }

    void decode(Uuid& id) const {
        const std::string_view digits = string();
        for (std::size_t at = 0; at < id.size(); ++at) {
            const auto byte = digits.size() == 2 * id.size()
                                  ? parse_integer<std::uint8_t>(digits.substr(2 * at, 2), 16)
                                  : std::nullopt;
            if (!byte) refuse("is not 32 hexadecimal digits");
            id[at] = *byte;
        }
    }

    void decode(std::string& text) const {
        if (!value_.is_array()) {
            text = string();
            return;
        }
        for (std::size_t at = 0; at < length(); ++at)
            text += static_cast<char>(item(at).number(0, 0xff));
    }

    template <typename Value>
    void decode(std::optional<Value>& value) const {
        Value known{};
        decode(known);
        value = std::move(known);
    }

    template <typename Item>
    void decode(std::vector<Item>& items) const {
        if (length() > Tree::max_nodes)
            refuse(fmt::format("has more than {} entries", Tree::max_nodes));
        items.resize(length());
        for (std::size_t at = 0; at < items.size(); ++at) item(at).decode(items[at]);
    }

    template <typename Key, typename Value>
    void decode(std::map<Key, Value>& entries) const {
        if (!value_.is_object()) refuse("is not an object");
        if (value_.size() > Tree::max_nodes)
            refuse(fmt::format("has more than {} entries", Tree::max_nodes));
        for (const auto& [name, value] : value_.get_ref<const Json::object_t&>()) {
            Key key{};
            Reader(Json(name), this, name).decode(key);
            const auto [entry, is_new] = entries.try_emplace(key);
            if (!is_new) refuse(fmt::format("has {:.60} twice", name));
            Reader(value, this, name).decode(entry->second);
        }
    }

    template <typename Key, typename Value>
    void decode(std::map<std::pair<Key, Key>, Value>& entries) const {
        for (std::size_t at = 0; at < length(); ++at) {
            const Reader triple = item(at);
            if (triple.length() < 3) triple.refuse("is not [from, to, value]");
            std::pair<Key, Key> key;
            triple.item(0).decode(key.first);
            triple.item(1).decode(key.second);
            triple.item(2).decode(entries[key]);
        }
    }

    const Json& value_;
    const Reader* parent_;
    std::string_view key_;
    std::size_t index_;
};

void check_heading(const Json& document) {
    const auto format = document.find("format");
    if (format != document.end() && format->is_number() && *format >= snapshot_format + 1) {
        throw Error(ENOTSUP,
                    "it has format {}, and this fabtopo reads snapshots up to format {}; use a "
                    "newer fabtopo",
                    format->dump(), snapshot_format);
    }
    if (const auto kind = document.find("kind"); kind == document.end() || *kind != "snapshot") {
        throw Error(EINVAL,
                    R"(it is JSON without "kind": "snapshot"; `fabtopo capture` writes snapshots)");
    }
    if (format == document.end() || !format->is_number() || *format < 1)
        throw Error(EINVAL, R"(the snapshot has no "format" number of 1 or more)");
}

}  // namespace
}  // namespace ft::snapshot

namespace ft {

std::string write_snapshot(const Machine& machine, SnapshotForm form, std::string_view host_name) {
    snapshot::Contents contents{nodes_of(machine.tree), form == SnapshotForm::anonymous
                                                            ? anonymize(machine, host_name)
                                                            : machine};
    const snapshot::Json document{{"format", snapshot_format},
                                  {"kind", "snapshot"},
                                  {"machine", snapshot::Writer::encode(contents)},
                                  {"writer", "fabtopo " PACKAGE_VERSION}};
    return document.dump(1, ' ', true) + "\n";
}

bool looks_like_snapshot(std::string_view bytes) noexcept {
    constexpr std::string_view byte_order_mark = "\xef\xbb\xbf";
    if (bytes.starts_with(byte_order_mark)) bytes.remove_prefix(byte_order_mark.size());
    return trim(bytes).starts_with('{') || is_utf16_json(bytes);
}

Machine read_snapshot(std::string_view bytes) {
    if (is_utf16_json(bytes)) throw Error(EINVAL, "the snapshot is in UTF-16; save it as UTF-8");
    JsonDocument document;
    document.parse(bytes);
    snapshot::check_heading(document.json);
    snapshot::Contents contents;
    contents.machine.interconnect.reset();
    snapshot::Reader(document.json).need("machine", contents);
    Machine machine = checked_machine(std::move(contents.nodes), std::move(contents.machine));
    upgrade_snapshot(machine);
    return machine;
}

}  // namespace ft

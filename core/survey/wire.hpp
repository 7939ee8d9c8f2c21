// A survey's structs as lines of JSON. A struct is the list of its members.
#pragma once

#include <optional>
#include <ranges>
#include <string>
#include <tuple>

#include <nlohmann/json.hpp>

#include "topo/base/error.hpp"
#include "topo/formats/json_document.hpp"

namespace ft::survey {
namespace wire {

template <typename Value>
concept Struct = requires(Value value) {
    Value::members(value);
};
template <typename Value>
concept Optional = requires(Value value) {
    value.has_value();
};
template <typename Value>
concept List = std::ranges::range<Value> && !std::same_as<Value, std::string>;

template <typename Value>
nlohmann::json to_json(const Value& value) {
    nlohmann::json list = nlohmann::json::array();
    if constexpr (Struct<Value>) {
        std::apply([&](const auto&... member) { (list.push_back(to_json(member)), ...); },
                   Value::members(value));
    } else if constexpr (Optional<Value>) {
        if (value) list.push_back(to_json(*value));
    } else if constexpr (List<Value>) {
        for (const auto& item : value) list.push_back(to_json(item));
    } else {
        list = value;
    }
    return list;
}

template <typename Value>
void from_json(const nlohmann::json& json, Value& value) {
    [[maybe_unused]] std::size_t at = 0;
    if constexpr (Struct<Value>) {
        std::apply([&](auto&... member) { (from_json(json.at(at++), member), ...); },
                   Value::members(value));
    } else if constexpr (Optional<Value>) {
        if (!json.empty()) from_json(json.at(0), value.emplace());
    } else if constexpr (List<Value>) {
        if constexpr (requires { value.resize(0); }) value.resize(json.size());
        for (auto& item : value) from_json(json.at(at++), item);
    } else {
        json.get_to(value);
    }
}

}  // namespace wire

/// One line of ASCII.
template <typename Value>
std::string pack(const Value& value) {
    return wire::to_json(value).dump(-1, ' ', true, nlohmann::json::error_handler_t::replace);
}

/// Throws an Error for text that pack() did not make.
template <typename Value>
Value unpack(std::string_view line) {
    try {
        JsonDocument document;
        document.parse(line, false);
        Value value{};
        wire::from_json(document.json, value);
        return value;
    } catch (const std::exception& error) {
        throw Error(EPROTO, "a message is garbled: {}", error.what());
    }
}

}  // namespace ft::survey

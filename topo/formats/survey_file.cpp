#include "topo/formats/survey_file.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>
#include <span>
#include <vector>

#include <fmt/ranges.h>
#include <nlohmann/json.hpp>

#include "config.h"
#include "topo/base/error.hpp"
#include "topo/base/text.hpp"
#include "topo/formats/json_document.hpp"

namespace ft::stored {
namespace {

using Json = nlohmann::json;
using OrderedJson = nlohmann::ordered_json;

/// In the order of Reached.
constexpr std::array reached_words{"not_tried", "nobody", "other_network", "rails_by_router",
                                   "rails"};
constexpr std::array role_words{"side", "rail"};
constexpr std::array memory_words{"host", "device"};
constexpr std::uint64_t last_time = 253'402'300'799;  // the end of the year 9999
constexpr std::uint64_t most_mbps = 1'000'000'000;

std::string line_of(const OrderedJson& object) {
    return object.dump(-1, ' ', true, OrderedJson::error_handler_t::replace);
}

OrderedJson nic_object(const SurveyedNic& nic) {
    OrderedJson object = OrderedJson::object();
    const auto add_text = [&](const char* key, const std::string& text) {
        if (!text.empty()) object[key] = text;
    };
    add_text("name", nic.hardware.name);
    if (nic.hardware.pci) object["pci"] = nic.hardware.pci->text();
    if (nic.hardware.port != 1) object["port"] = nic.hardware.port;
    add_text("model", nic.hardware.model);
    add_text("address", nic.hardware.address);
    add_text("link", nic.link_mark);
    if (nic.was_rail) object["role"] = role_words.at(*nic.was_rail ? 1 : 0);
    if (nic.reached != Reached::not_tried)
        object["reached"] = reached_words.at(static_cast<std::size_t>(nic.reached));
    if (nic.rate) object["mbps"] = std::clamp<std::uint64_t>(nic.rate->in_mbps(), 1, most_mbps);
    if (nic.from_device_memory) object["memory"] = memory_words[1];
    if (nic.is_slow) object["slow"] = true;
    if (nic.is_either_end) object["either_end"] = true;
    return object;
}

/// The members of an object. One that is null counts as absent.
class Members {
public:
    /// `path` leads to the object, as "nics[2]."
    explicit Members(const Json& object, std::string path = {})
        : object_(object), path_(std::move(path)) {}

    [[nodiscard]] const Json* find(const char* key) const {
        const auto found = object_.find(key);
        return found == object_.end() || found->is_null() ? nullptr : &*found;
    }

    [[noreturn]] void refuse(const char* key, std::string_view problem) const {
        throw Error(EINVAL, "\"{}{}\" {}", path_, key,
                    find(key) != nullptr ? problem : "is missing");
    }

    [[nodiscard]] std::string text(const char* key) const {
        const Json* const value = find(key);
        if (value != nullptr && !value->is_string()) refuse(key, "is not a string");
        return value != nullptr ? value->get<std::string>() : "";
    }

    [[nodiscard]] bool flag(const char* key) const {
        const Json* const value = find(key);
        if (value != nullptr && !value->is_boolean()) refuse(key, "is not true or false");
        return value != nullptr && value->get<bool>();
    }

    [[nodiscard]] std::optional<std::uint64_t> number(const char* key, std::uint64_t least,
                                                      std::uint64_t most) const {
        const Json* const value = find(key);
        if (value == nullptr) return std::nullopt;
        // Some tools write every number with a point. All those here are exact as doubles.
        const double number = value->is_number() ? value->get<double>() : -1;
        if (number != std::floor(number) || number < static_cast<double>(least) ||
            number > static_cast<double>(most))
            refuse(key, fmt::format("is not a whole number from {} to {}", least, most));
        return static_cast<std::uint64_t>(number);
    }

    /// Its place among `words`.
    [[nodiscard]] std::optional<std::size_t> word(const char* key,
                                                  std::span<const char* const> words) const {
        if (find(key) == nullptr) return std::nullopt;
        const auto found = std::find(words.begin(), words.end(), lower(text(key)));
        if (found == words.end())
            refuse(key,
                   fmt::format("is '{:.60}', and none of {}", text(key), fmt::join(words, ", ")));
        return static_cast<std::size_t>(found - words.begin());
    }

private:
    const Json& object_;
    std::string path_;
};

SurveyedNic nic_of(const Members& members) {
    SurveyedNic nic{{.name = members.text("name"),
                     .model = lower(members.text("model")),
                     .address = lower(members.text("address"))},
                    members.text("link")};
    if (members.find("pci") != nullptr) {
        nic.hardware.pci = PciAddress::parse(members.text("pci"));
        if (!nic.hardware.pci) members.refuse("pci", "is not a PCI address");
    }
    nic.hardware.port = static_cast<std::uint32_t>(
        members.number("port", 0, std::numeric_limits<std::uint32_t>::max()).value_or(1));
    if (const auto role = members.word("role", role_words)) nic.was_rail = *role == 1;
    nic.reached = static_cast<Reached>(members.word("reached", reached_words).value_or(0));
    if (const auto mbps = members.number("mbps", 1, most_mbps)) nic.rate = Bandwidth::mbps(*mbps);
    nic.from_device_memory = members.word("memory", memory_words) == 1U;
    nic.is_slow = members.flag("slow");
    nic.is_either_end = members.flag("either_end");
    return nic;
}

void check_nic_count(std::size_t count) {
    if (count > max_surveyed_nics)
        throw Error(E2BIG, "the host has more than the limit of {} NICs", max_surveyed_nics);
}

void parse_object(std::string_view line, JsonDocument& document) {
    check_survey_line_length(line);
    constexpr std::string_view byte_order_mark = "\xef\xbb\xbf";
    if (line.starts_with(byte_order_mark)) line.remove_prefix(byte_order_mark.size());
    if (trim(line) == "{" || !trim(line).starts_with('{')) {
        throw Error(
            EINVAL,
            "a survey has one JSON object on each line, as `fabtopo survey -o FILE` writes it; if "
            "this one was indented, `jq -c . FILE` undoes that");
    }
    document.parse(line, false);
}

}  // namespace
}  // namespace ft::stored

namespace ft {

void check_survey_line_length(std::string_view line) {
    if (line.size() > max_survey_line_bytes)
        throw Error(E2BIG, "a line is longer than the limit of {} MiB",
                    max_survey_line_bytes >> 20U);
}

std::string write_surveyed_host(const SurveyedHost& host) {
    stored::check_nic_count(host.nics.size());
    stored::OrderedJson object{{"host", host.name}, {"nics", stored::OrderedJson::array()}};
    for (const SurveyedNic& nic : host.nics) object["nics"].push_back(stored::nic_object(nic));
    std::string line = stored::line_of(object);
    check_survey_line_length(line);
    return line;
}

std::string write_survey(const Survey& survey) {
    if (survey.hosts.size() > max_surveyed_hosts)
        throw Error(E2BIG, "the survey has more than the limit of {} hosts", max_surveyed_hosts);
    stored::OrderedJson heading{{"format", survey_format},
                                {"kind", "survey"},
                                {"time", survey.time.time_since_epoch().count()},
                                {"provider", name_of(survey.provider)},
                                {"network", name_of(survey.network)}};
    if (survey.wiring) heading["wiring"] = name_of(*survey.wiring);
    heading["hosts"] = survey.hosts.size();
    heading["writer"] = "fabtopo " PACKAGE_VERSION;
    std::vector<const SurveyedHost*> hosts;
    hosts.reserve(survey.hosts.size());
    for (const SurveyedHost& host : survey.hosts) hosts.push_back(&host);
    std::ranges::stable_sort(hosts, {}, &SurveyedHost::name);
    std::string text = stored::line_of(heading) + "\n";
    for (const SurveyedHost* const host : hosts) text.append(write_surveyed_host(*host)) += '\n';
    return text;
}

SurveyedHost read_surveyed_host(std::string_view line) {
    JsonDocument document;
    stored::parse_object(line, document);
    const stored::Members members(document.json);
    SurveyedHost host{members.text("host")};
    const stored::Json* const nics = members.find("nics");
    if (nics == nullptr || !nics->is_array()) members.refuse("nics", "is not a list");
    stored::check_nic_count(nics->size());
    for (const stored::Json& nic : *nics) {
        if (!nic.is_object()) members.refuse("nics", "has something that is not an object");
        host.nics.push_back(
            stored::nic_of(stored::Members(nic, fmt::format("nics[{}].", host.nics.size()))));
    }
    return host;
}

SurveyHeading read_survey_heading(std::string_view line) {
    JsonDocument document;
    stored::parse_object(line, document);
    const stored::Members members(document.json);
    if (const auto* const kind = members.find("kind"); kind == nullptr || *kind != "survey")
        throw Error(EINVAL,
                    R"(it has no "kind": "survey"; `fabtopo survey -o FILE` writes surveys)");
    const auto required = [&](const char* key, auto value) {
        if (!value) members.refuse(key, "is not one that this fabtopo knows");
        return *value;
    };
    const auto format = required("format", members.number("format", 1, 1000));
    if (format > survey_format) {
        throw Error(ENOTSUP,
                    "it has format {}, and this fabtopo reads surveys up to format {}; use a newer "
                    "fabtopo",
                    format, survey_format);
    }
    const NetworkRow* const network = find_network_row(lower(members.text("network")));
    if (network == nullptr) members.refuse("network", "is not one that this fabtopo knows");
    return {
        {std::chrono::sys_seconds(
             std::chrono::seconds(required("time", members.number("time", 0, stored::last_time)))),
         required("provider", provider_named(lower(members.text("provider")))),
         static_cast<Network>(network - network_rows.data()), parse_wiring(members.text("wiring"))},
        members.number("hosts", 0, max_surveyed_hosts)};
}

}  // namespace ft

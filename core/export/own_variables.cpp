#include "core/export/own_variables.hpp"

#include <cstdint>
#include <cstdlib>
#include <string_view>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "topo/base/hash.hpp"
#include "topo/base/settings.hpp"
#include "topo/base/text.hpp"

namespace ft {
namespace {

constexpr const char* told_entry = "told";
constexpr const char* name_letters =
    "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789_";

std::string own_entry(const std::string& name, std::string_view value) {
    return fmt::format("{}:{:08x}", name, static_cast<std::uint32_t>(fnv_hash(value)));
}

}  // namespace

bool is_of_lnx(const std::string& name) {
    return name == lnx_links || name == open_mpi_address_vector;
}

OwnVariables OwnVariables::from_environment() {
    OwnVariables own;
    for (std::string& entry : split(environment(variable).value_or(""), ','))
        own.entries_.insert(std::move(entry));
    return own;
}

bool OwnVariables::has(const std::string& name) const {
    const auto value = environment(name.c_str());
    return value && entries_.contains(own_entry(name, *value));
}

std::vector<std::string> OwnVariables::names() const {
    std::vector<std::string> found;
    for (const std::string& entry : entries_) {
        // The names go into shell lines, so they end at the first letter that ours do not have.
        std::string name = entry.substr(0, entry.find_first_not_of(name_letters));
        if (has(name)) found.push_back(std::move(name));
    }
    return found;
}

void OwnVariables::add(const std::string& name, const std::string& value) {
    entries_.insert(own_entry(name, value));
}

bool OwnVariables::has_told(const std::string& warning) const {
    return entries_.contains(own_entry(told_entry, warning));
}

void OwnVariables::add_told(const std::string& warning) { add(told_entry, warning); }

std::string OwnVariables::text() const { return fmt::format("{}", fmt::join(entries_, ",")); }

OuterVariablesHidden::OuterVariablesHidden() {
    const OwnVariables own = OwnVariables::from_environment();
    const std::string pin = name_of(Setting::pin);
    const std::string users_pins = environment(OwnVariables::users_pins).value_or("");
    for (const std::string& name : own.names()) {
        hidden_.emplace_back(name, environment(name.c_str()).value_or(""));
        if (name == pin) {
            setenv(name.c_str(), users_pins.c_str(), 1);
        } else {
            unsetenv(name.c_str());
        }
    }
}

OuterVariablesHidden::~OuterVariablesHidden() {
    for (const auto& [name, value] : hidden_) setenv(name.c_str(), value.c_str(), 1);
}

}  // namespace ft

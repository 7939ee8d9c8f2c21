#include "topo/discover/lldp.hpp"

#include <fcntl.h>
#include <poll.h>
#include <sys/wait.h>

#include <algorithm>
#include <array>
#include <csignal>
#include <span>

#include <nlohmann/json.hpp>

#include "topo/base/descriptor.hpp"
#include "topo/base/error.hpp"
#include "topo/base/file.hpp"
#include "topo/base/program.hpp"

namespace ft {
namespace {

/// The daemon's socket speaks a format of each build's own, and on Debian only lldpcli, which is
/// set-user-id, may open it. A plain user's PATH lacks the folder that it is installed in.
std::optional<pid_t> start_lldpcli(int output) {
    for (const char* const program : {"lldpcli", "/usr/sbin/lldpcli", "/usr/local/sbin/lldpcli"}) {
        try {
            return start_program({program, "-f", "json0", "show", "neighbors"},
                                 {.output = output, .discards_errors = true});
        } catch (const Error&) {
            // It may be in the next place.
        }
    }
    return std::nullopt;
}

std::optional<std::string> read_to_end(const Descriptor& pipe, std::chrono::milliseconds limit) {
    const auto deadline = std::chrono::steady_clock::now() + limit;
    std::string text;
    std::array<char, 16384> block{};
    while (text.size() < max_file_bytes) {
        const auto left = std::chrono::ceil<std::chrono::milliseconds>(
            deadline - std::chrono::steady_clock::now());
        if (left.count() <= 0) return std::nullopt;
        pollfd wait{pipe.get(), POLLIN, 0};
        if (poll(&wait, 1, static_cast<int>(left.count())) <= 0) continue;
        const ssize_t count = read(pipe.get(), block.data(), block.size());
        if (count <= 0) break;
        text.append(block.data(), static_cast<std::size_t>(count));
    }
    return text;
}

/// In the format json0, each element is a list of objects, even if it occurs only once.
std::span<const nlohmann::json> lldp_elements(const nlohmann::json& parent, const char* name) {
    const auto found = parent.find(name);
    if (found == parent.end() || !found->is_array()) return {};
    return found->get_ref<const nlohmann::json::array_t&>();
}

std::string lldp_attribute(const nlohmann::json& element, const char* name) {
    const auto found = element.find(name);
    return found != element.end() && found->is_string() ? found->get<std::string>() : "";
}

std::string lldp_value(const nlohmann::json& parent, const char* name) {
    const auto elements = lldp_elements(parent, name);
    return elements.empty() ? "" : lldp_attribute(elements.front(), "value");
}

bool forwards_packets(const nlohmann::json& chassis) {
    return std::ranges::any_of(lldp_elements(chassis, "capability"), [](const auto& capability) {
        const std::string type = lldp_attribute(capability, "type");
        return (type == "Bridge" || type == "Router") && capability.contains("enabled") &&
               capability.at("enabled") == nlohmann::json(true);
    });
}

/// Some releases of lldpcli print the byte 0x1f as it is, which JSON forbids. One neighbour with it
/// in its name would hide all others.
nlohmann::json parse_lldp_json(std::string_view text) {
    std::string mended;
    for (const char byte : text) mended += byte == '\x1f' ? "\\u001f" : std::string(1, byte);
    return nlohmann::json::parse(mended, nullptr, false);
}

}  // namespace

std::optional<std::string> ask_lldpd(std::chrono::milliseconds limit) {
    std::array<int, 2> ends{};
    if (pipe2(ends.data(), O_CLOEXEC) != 0) return "";
    const Descriptor ours(ends[0]);
    const auto pid = start_lldpcli(Descriptor(ends[1]).get());
    if (!pid) return "";
    auto text = read_to_end(ours, limit);
    if (kill(*pid, SIGKILL) == 0) waitpid(*pid, nullptr, 0);
    return text;
}

std::vector<Neighbour> read_lldp_neighbours(std::string_view text,
                                            const std::set<std::string>& own_addresses) {
    const nlohmann::json document = parse_lldp_json(text);
    const auto top = lldp_elements(document, "lldp");
    if (top.empty()) return {};
    std::set<Neighbour> switches;
    std::set<Neighbour> others;
    std::set<std::string> with_switch;
    for (const nlohmann::json& entry : lldp_elements(top.front(), "interface")) {
        const auto chassis = lldp_elements(entry, "chassis");
        const auto port = lldp_elements(entry, "port");
        if (chassis.empty() || port.empty()) continue;
        const Neighbour neighbour{lldp_attribute(entry, "name"), lldp_value(chassis.front(), "id"),
                                  lldp_value(chassis.front(), "name"),
                                  lldp_value(port.front(), "id")};
        if (neighbour.switch_id.empty() || own_addresses.contains(neighbour.switch_id) ||
            own_addresses.contains(neighbour.switch_port))
            continue;
        const bool is_switch = forwards_packets(chassis.front());
        (is_switch ? switches : others).insert(neighbour);
        if (is_switch) with_switch.insert(neighbour.interface);
    }
    for (const Neighbour& other : others) {
        if (!with_switch.contains(other.interface)) switches.insert(other);
    }
    return {switches.begin(), switches.end()};
}

}  // namespace ft

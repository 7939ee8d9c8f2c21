// What the leader of a meeting asks of each end. An end that is not told to do anything answers
// reads all the same.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "core/survey/observations.hpp"

namespace ft::survey {

/// It rises when a step or a struct that crosses the wire changes.
inline constexpr int protocol_version = 1;

/// Each comment gives the argument, then the answer.
enum class Step {
    describe,        ///< Wishes. Its Host.
    open,            ///< Nothing; the helper gets an Opening. An Address for each port.
    introduce,       ///< The other end's addresses. Nothing.
    send_datagrams,  ///< Nothing. Nothing.
    take_datagrams,  ///< Nothing. The contacts that they have shown, with the own port first.
    reach,           ///< Pairs to try, with the own port first. Those that met.
    count_bytes,     ///< Nothing. The counters of all interfaces.
    read,            ///< Pairs to measure at once, with the own port first. A Reading for each.
    close,           ///< Nothing. There is no answer.
};

struct Nothing {
    static auto members(auto& /*self*/) { return std::tuple(); }
};

struct StepQuestion {
    int version = protocol_version;
    Step step = Step::close;
    std::string argument{};

    static auto members(auto& self) { return std::tie(self.version, self.step, self.argument); }
};

struct StepReply {
    std::string failure{};  ///< Empty if there is an answer.
    std::string answer{};

    static auto members(auto& self) { return std::tie(self.failure, self.answer); }
};

/// The leader's options, for a peer that has none of its own.
struct Wishes {
    std::optional<std::string> provider{};
    std::optional<std::string> include{};
    std::optional<std::string> exclude{};
    std::int64_t limit_ms = 0;

    static auto members(auto& self) {
        return std::tie(self.provider, self.include, self.exclude, self.limit_ms);
    }
};

struct PortToOpen {
    NicId id = 0;
    std::optional<AcceleratorId> accelerator{};
    std::string fault{};  ///< A port that has one is not opened.

    static auto members(auto& self) { return std::tie(self.id, self.accelerator, self.fault); }
};

struct Opening {
    std::vector<PortToOpen> ports{};
    std::int64_t patience_ms = 0;  ///< How long a rail may stay silent.

    static auto members(auto& self) { return std::tie(self.ports, self.patience_ms); }
};

/// What the other end needs to read from a port.
struct Address {
    std::string fault{};  ///< Why the port is not open. Empty if it is.
    std::vector<std::uint8_t> endpoint{};
    std::uint64_t memory = 0;
    std::uint64_t key = 0;
    std::uint64_t seed = 0;  ///< Of the bytes in that memory. It also signs datagrams.
    std::optional<std::uint16_t> datagram_port{};  ///< On IP.
    std::string interface {};                      ///< On IP.
    std::string accelerator{};
    std::string why_host_memory{};

    static auto members(auto& self) {
        return std::tie(self.fault, self.endpoint, self.memory, self.key, self.seed,
                        self.datagram_port, self.interface, self.accelerator, self.why_host_memory);
    }
};

/// The kernel's counts wrap around, so one measurement moves less than they hold.
struct Counter {
    std::string interface {};
    std::uint32_t sent_bytes = 0;
    std::uint32_t received_bytes = 0;

    static auto members(auto& self) {
        return std::tie(self.interface, self.sent_bytes, self.received_bytes);
    }
};

}  // namespace ft::survey

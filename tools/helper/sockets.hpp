// What a survey does with sockets beside libfabric.
#pragma once

#include <netinet/in.h>

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "topo/base/descriptor.hpp"
#include "topo/system/subnets.hpp"

namespace ft::helper {

/// Makes the kernel drop all that comes from other addresses than these, on each IP socket that
/// this process has, and on the connections that they accept later. Throws an Error if it cannot.
void admit_only(const std::vector<IpAddress>& addresses);

struct Datagram {
    std::uint64_t signature;
    std::string interface;  ///< By which it arrived.
    bool passed_a_router;
};

/// Sends datagrams that can leave by one interface only, and tells by which others arrive.
class DatagramPort {
public:
    /// `name` is a struct sockaddr with an address of the interface. Throws an Error.
    DatagramPort(std::span<const std::uint8_t> name, const std::string& interface);

    [[nodiscard]] std::uint16_t number() const noexcept { return number_; }

    /// A datagram that cannot be sent is as good as lost.
    void send(std::span<const std::uint8_t> name, std::uint16_t port,
              std::uint64_t signature) const;
    [[nodiscard]] std::optional<Datagram> take() const;

private:
    Descriptor sender_;
    Descriptor receiver_;
    std::uint16_t number_ = 0;
};

}  // namespace ft::helper

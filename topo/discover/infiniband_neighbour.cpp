// It uses the kernel's interface, since few containers have libibumad.
#include "topo/discover/infiniband_neighbour.hpp"

#include <endian.h>
#include <fcntl.h>
#include <poll.h>
#include <rdma/ib_user_mad.h>
#include <sys/ioctl.h>

#include <algorithm>
#include <array>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "topo/base/descriptor.hpp"
#include "topo/base/file.hpp"
#include "topo/base/text.hpp"

namespace ft {
namespace {

using Attribute = std::array<std::uint8_t, 64>;

constexpr std::uint8_t directed_route_class = 0x81;
constexpr std::uint16_t any_lid = 0xffff;
constexpr std::uint16_t node_description_id = 0x10;
constexpr std::uint16_t node_info_id = 0x11;

/// A query that goes one hop, or its answer. The InfiniBand specification has the layout, and so
/// has rdma-core's umad_sm.h. Numbers are big-endian.
struct DirectedPacket {
    std::uint8_t base_version = 1;
    std::uint8_t management_class = directed_route_class;
    std::uint8_t class_version = 1;
    std::uint8_t method = 1;   ///< Get
    std::uint16_t status = 0;  ///< The top bit marks the way back.
    std::uint8_t hop_pointer = 0;
    std::uint8_t hop_count = 1;
    std::uint64_t transaction = 0;
    std::uint16_t attribute_id = 0;
    std::array<std::uint8_t, 14> modifier_and_key{};
    std::uint16_t source_lid = any_lid;
    std::uint16_t destination_lid = any_lid;
    std::array<std::uint8_t, 28> reserved{};
    Attribute attribute{};
    std::array<std::uint8_t, 64> path{};  ///< The port of each hop, from entry 1 on.
    std::array<std::uint8_t, 64> return_path{};
};
static_assert(sizeof(DirectedPacket) == 256);

Descriptor open_management_node(const Nic& nic, const Sysfs& sysfs) {
    const std::filesystem::path nodes = sysfs.root() / "class/infiniband_mad";
    for (const std::string& node : list_folder(nodes)) {
        // Opening an issm node, which is listed here too, would announce a subnet manager.
        if (!node.starts_with("umad") || read_attribute(nodes / node / "ibdev") != nic.name ||
            read_attribute(nodes / node / "port") != std::to_string(nic.port))
            continue;
        const std::filesystem::path file = sysfs.root().parent_path() / "dev/infiniband" / node;
        return Descriptor(open(file.c_str(), O_RDWR | O_NONBLOCK | O_CLOEXEC));
    }
    return Descriptor();
}

/// A virtual function, and a port whose planes have a management device, refuse it.
std::optional<std::uint32_t> register_agent(const Descriptor& node) {
    ib_user_mad_reg_req request{};
    request.mgmt_class = directed_route_class;
    request.mgmt_class_version = 1;
    if (ioctl(node.get(), IB_USER_MAD_ENABLE_PKEY, nullptr) != 0 ||
        ioctl(node.get(), IB_USER_MAD_REGISTER_AGENT, &request) != 0)
        return std::nullopt;
    return request.id;
}

std::optional<Attribute> get_attribute(const Descriptor& node, std::uint32_t agent,
                                       std::uint32_t port, std::uint16_t id) {
    constexpr int try_ms = 500;
    constexpr int tries = 2;
    struct {
        ib_user_mad_hdr header{};
        DirectedPacket packet{};
    } message;
    message.header.id = agent;
    message.header.timeout_ms = try_ms;
    message.header.retries = tries - 1;
    message.header.lid = any_lid;
    message.packet.transaction = htobe64(id);
    message.packet.attribute_id = htobe16(id);
    message.packet.path[1] = static_cast<std::uint8_t>(port);

    // After the last try, the kernel hands the query back with a status.
    constexpr auto whole = static_cast<ssize_t>(sizeof message);
    pollfd wait{node.get(), POLLIN, 0};
    const bool is_answered =
        write(node.get(), &message, sizeof message) == whole &&
        poll(&wait, 1, (tries + 1) * try_ms) == 1 &&
        read(node.get(), &message, sizeof message) == whole && message.header.status == 0 &&
        be16toh(message.packet.status) == 0x8000 && be16toh(message.packet.attribute_id) == id;
    return is_answered ? std::optional(message.packet.attribute) : std::nullopt;
}

}  // namespace

std::optional<Neighbour> ask_infiniband_neighbour(const Nic& nic, const Sysfs& sysfs) {
    const Descriptor node = open_management_node(nic, sysfs);
    const auto agent = node.is_open() ? register_agent(node) : std::nullopt;
    const auto info = agent ? get_attribute(node, *agent, nic.port, node_info_id) : std::nullopt;
    if (!info) return std::nullopt;
    constexpr std::size_t node_guid_at = 12;
    constexpr std::size_t entry_port_at = 36;
    const auto* const guid = info->data() + node_guid_at;
    Neighbour neighbour{.switch_id = fmt::format("{:02x}", fmt::join(guid, guid + 8, ":")),
                        .switch_port = std::to_string((*info)[entry_port_at])};
    if (const auto text = get_attribute(node, *agent, nic.port, node_description_id))
        neighbour.switch_name = trim(std::string(text->begin(), std::ranges::find(*text, 0)));
    return neighbour;
}

}  // namespace ft

#include "topo/cluster/record.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <nlohmann/json.hpp>

#include "topo/base/error.hpp"
#include "topo/base/text.hpp"

namespace ft::cluster {
namespace {

using Object = nlohmann::ordered_json;

void put_known(Object& object, const char* key, const std::string& text) {
    if (!text.empty()) object[key] = text;
}

void put_known(Object& object, const char* key, std::optional<Bandwidth> rate) {
    if (!rate) return;
    const std::uint64_t mbps = rate->in_mbps();
    object[key] = mbps % 1000 == 0 ? Object(mbps / 1000) : Object(rate->in_gbps());
}

void put_stated(Object& object, const StatedWiring& wiring) {
    if (wiring.is_stated) object["wiring"] = wiring.known ? name_of(*wiring.known) : "unknown";
}

Object array_of(const std::vector<Record::Rail>& rails, bool with_names) {
    Object array = Object::array();
    for (const Record::Rail& rail : rails) {
        Object& object = array.emplace_back(Object::object());
        if (rail.id) object["id"] = *rail.id;
        if (with_names) put_known(object, "name", rail.name);
        put_known(object, "network", rail.network);
        put_known(object, "subnet", rail.subnet);
        put_known(object, "gbps", rail.bandwidth);
        put_known(object, "rate_gbps", rail.rate);
        if (rail.function) object["function"] = *rail.function;
        if (rail.cost != 0) object["cost"] = rail.cost;
    }
    return array;
}

}  // namespace

std::string record_line(const Record& record) {
    Object object{{"format", record_format}, {"rank", record.rank}};
    if (record.ranks) object["ranks"] = *record.ranks;
    object["host"] = record.host;
    put_known(object, "hostname", record.hostname);
    if (!record.platform.empty()) object["platform"]["name"] = record.platform;
    if (!record.platform_version.empty()) object["platform"]["version"] = record.platform_version;
    object["pci"] = record.pci ? Object(record.pci->text()) : Object();
    object["partition"] = record.partition;
    put_known(object, "model", record.model);
    if (is_fabric(record.fabric))
        object["fabric"] = {{"id", hex_of(record.fabric)}, {"clique", record.fabric.clique}};
    put_stated(object, record.wiring);
    object["rails"] = array_of(record.rails, true);
    if (!record.backups.empty()) object["backups"] = array_of(record.backups, true);
    try {
        return object.dump(-1, ' ', true);
    } catch (const Object::type_error&) {
        // Replacing the bytes could give two hosts one id.
        throw Error(EINVAL, "the record of host '{}' has a text that is not UTF-8",
                    printable(record.host));
    }
}

std::string offer_line(const RailOffer& offer) {
    Object object{{"format", offer_format}, {"kind", "offer"}};
    put_stated(object, offer.wiring);
    object["rails"] = array_of(offer.rails, false);
    if (!offer.backups.empty()) object["backups"] = array_of(offer.backups, false);
    return object.dump(-1, ' ', true, Object::error_handler_t::replace);
}

std::string json_text(std::string_view text) {
    return text.empty() ? "null"
                        : Object(text).dump(-1, ' ', true, Object::error_handler_t::replace);
}

std::optional<FabricId> parse_fabric_id(std::string_view hex, std::uint32_t clique) noexcept {
    hex = trim(hex);
    if (hex.starts_with("0x") || hex.starts_with("0X")) hex.remove_prefix(2);
    FabricId fabric{.clique = clique};
    std::size_t digits = 0;
    for (std::size_t at = hex.size(); at-- > 0;) {
        if (hex[at] == '-') continue;
        const auto digit = parse_integer<unsigned>(hex.substr(at, 1), 16);
        if (!digit || digits == 2 * fabric.id.size()) return std::nullopt;
        fabric.id[fabric.id.size() - 1 - digits / 2] |=
            static_cast<std::uint8_t>(*digit << (digits % 2 * 4));
        ++digits;
    }
    return fabric;
}

std::string hex_of(const FabricId& fabric) {
    return fmt::format("{:02x}", fmt::join(fabric.id, ""));
}

}  // namespace ft::cluster

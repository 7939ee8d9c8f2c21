#include "topo/discover/hwloc_xml.hpp"

#include <algorithm>
#include <array>
#include <string_view>

#include <hwloc.h>

#include "topo/base/text.hpp"
#include "topo/formats/xml.hpp"

namespace ft {
namespace {

// We need none of these, and they change most between releases of hwloc.
constexpr std::array<std::string_view, 5> unneeded{"userdata", "memattr", "cpukind", "support",
                                                   "page_type"};

/// Reads hwloc's "0302 [10de:2330] [10de:16c1] a1".
std::optional<PciIdentity> parse_pci_type(std::string_view text) {
    if (text.size() < 16) return std::nullopt;
    const auto field = [&](std::size_t at) {
        return parse_integer<std::uint16_t>(text.substr(at, 4), 16);
    };
    const PciIdentity identity{field(6), field(11), field(0)};
    if (!identity.vendor || !identity.device || !identity.class_code) return std::nullopt;
    return identity;
}

void check_pci_function(pugi::xml_node object, HwlocXml& xml) {
    const auto address = PciAddress::parse(object.attribute("pci_busid").value());
    if (!address) throw bad_element(object, "needs a pci_busid such as 0000:53:00.0");
    const auto identity = parse_pci_type(object.attribute("pci_type").value());
    if (!identity) throw bad_element(object, "needs a pci_type with its class, vendor and device");
    if (address->domain > 0xffff) xml.wide_domain_functions.emplace(*address, *identity);
}

void check_sets(pugi::xml_node object, const HwlocXml& xml) {
    for (const char* const key : {"cpuset", "complete_cpuset", "nodeset", "complete_nodeset"}) {
        // Version 1 has no node sets on a machine without NUMA.
        const bool needed = xml.major_version > 1 || std::string_view(key).ends_with("cpuset");
        if (needed && object.attribute(key).empty())
            throw bad_element(object, fmt::format("has no {}", key));
    }
}

void check_object(pugi::xml_node object, HwlocXml& xml) {
    if (object.attribute("type").empty()) throw bad_element(object, "has no type");
    hwloc_obj_type_t type{};
    // Types of version 1 that no longer exist are left to hwloc.
    if (hwloc_type_sscanf(object.attribute("type").value(), &type, nullptr, 0) != 0) return;
    if (type == HWLOC_OBJ_PCI_DEVICE) check_pci_function(object, xml);
    if (hwloc_obj_type_is_normal(type) != 0 || hwloc_obj_type_is_memory(type) != 0)
        check_sets(object, xml);
}

/// The built-in parser ends a tag at the first '>', quoted or not, and knows few references.
void write_text(std::string_view text, std::string& out) {
    constexpr std::string_view special = "<>&\"";
    constexpr std::array references{"&lt;", "&gt;", "&amp;", "&quot;"};
    for (const char letter : text) {
        if (const std::size_t at = special.find(letter); at != std::string_view::npos) {
            out += references[at];
        } else {
            out += static_cast<unsigned char>(letter) < ' ' ? ' ' : letter;
        }
    }
}

void write_attribute(pugi::xml_attribute attribute, std::string& out) {
    const std::string_view name = attribute.name();
    const auto address = name == "pci_busid" ? PciAddress::parse(attribute.value()) : std::nullopt;
    out.append(" ").append(name).append("=\"");
    write_text(address ? address->text() : attribute.value(), out);
    out += '"';
}

void write_element(pugi::xml_node element, HwlocXml& xml) {
    const std::string_view name = element.name();
    if (std::ranges::find(unneeded, name) != unneeded.end()) return;
    if (name == "object") check_object(element, xml);
    xml.text.append("<").append(name);
    // hwloc reads the other attributes according to the type, so that must come first.
    const pugi::xml_attribute type = element.attribute("type");
    if (!type.empty()) write_attribute(type, xml.text);
    for (const pugi::xml_attribute attribute : element.attributes()) {
        if (attribute != type) write_attribute(attribute, xml.text);
    }
    if (element.first_child().empty()) {
        xml.text += "/>";
        return;
    }
    xml.text += '>';
    for (const pugi::xml_node child : element.children()) {
        if (child.type() == pugi::node_element) write_element(child, xml);
        write_text(child.value(), xml.text);
    }
    xml.text.append("</").append(name).append(">");
}

}  // namespace

HwlocXml prepare_hwloc_xml(pugi::xml_node topology) {
    if (topology.child("object").empty())
        throw Error(EINVAL, "<topology> has no <object>, so it is not hwloc XML");
    HwlocXml xml;
    xml.major_version = topology.attribute("version").as_uint(1);
    write_element(topology, xml);
    return xml;
}

}  // namespace ft

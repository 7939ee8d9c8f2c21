#include "topo/discover/hwloc_xml.hpp"

#include <algorithm>
#include <array>
#include <limits>
#include <string_view>
#include <vector>

#include "topo/model/pci_address.hpp"

namespace ft {
namespace {

/// In the order that hwloc wants. We need no others, and those change most between its releases.
std::vector<pugi::xml_node> needed_children(pugi::xml_node element, const HwlocFacts& facts) {
    const std::string_view parent = element.name();
    std::vector<pugi::xml_node> children;
    const auto add = [&](std::initializer_list<const char*> names) {
        for (const char* const name : names)
            children.insert(children.end(), element.children(name).begin(),
                            element.children(name).end());
    };
    if (parent == "topology") add({"object"});
    if (parent == "topology" && facts.major_version > 1) add({"distances2", "distances2hetero"});
    if (parent.starts_with("distances2")) add({"indexes", "u64values"});
    if (parent == "distances") add({"latency"});
    if (parent != "object") return children;
    add({"info"});
    if (facts.major_version < 2) add({"distances"});
    const auto first_object = static_cast<std::ptrdiff_t>(children.size());
    add({"object"});
    std::stable_sort(
        children.begin() + first_object, children.end(), [&](pugi::xml_node a, pugi::xml_node b) {
            const auto place = [&](pugi::xml_node object) {
                const auto found = facts.first_cpu.find(object);
                return found != facts.first_cpu.end() ? found->second
                                                      : std::numeric_limits<unsigned>::max();
            };
            return place(a) < place(b);
        });
    return children;
}

/// hwloc passes over unknown attributes on most elements. On these it fails, and leaks.
bool is_needed(std::string_view element, std::string_view attribute) {
    if (element == "info") return attribute == "name" || attribute == "value";
    if (element == "latency") return attribute == "value";
    return element != "distances" || attribute == "nbobjs" || attribute == "relative_depth" ||
           attribute == "latency_base";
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

std::string value_for_hwloc(pugi::xml_attribute attribute, const HwlocFacts& facts) {
    const std::string_view value = attribute.value();
    const auto domain = pci_domain_in(attribute);
    if (!domain) return std::string(value);
    if (auto address = PciAddress::parse(value)) {
        address->domain = facts.domains.for_hwloc(*domain);
        return address->text();
    }
    return fmt::format("{:04x}{}", facts.domains.for_hwloc(*domain),
                       value.substr(std::min(value.find(':'), value.size())));
}

void write_attribute(pugi::xml_attribute attribute, const HwlocFacts& facts, std::string& out) {
    out.append(" ").append(attribute.name()).append("=\"");
    write_text(value_for_hwloc(attribute, facts), out);
    out += '"';
}

void write_element(pugi::xml_node element, const HwlocFacts& facts, std::string& out) {
    const std::string_view name = element.name();
    out.append("<").append(name);
    // hwloc reads the other attributes according to the type, so that must come first.
    const pugi::xml_attribute type = element.attribute("type");
    if (!type.empty() && is_needed(name, "type")) write_attribute(type, facts, out);
    for (const pugi::xml_attribute attribute : element.attributes()) {
        if (attribute != type && is_needed(name, attribute.name()))
            write_attribute(attribute, facts, out);
    }
    const std::vector<pugi::xml_node> children = needed_children(element, facts);
    const bool has_text = name == "indexes" || name == "u64values";
    if (children.empty() && !has_text) {
        out += "/>";
        return;
    }
    out += '>';
    if (has_text) write_text(element.child_value(), out);
    for (const pugi::xml_node child : children) write_element(child, facts, out);
    out.append("</").append(name).append(">");
}

}  // namespace

std::string rewrite_hwloc_xml(pugi::xml_node topology, const HwlocFacts& facts) {
    std::string text;
    write_element(topology, facts, text);
    return text;
}

}  // namespace ft

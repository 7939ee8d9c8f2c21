// Changing bytes would hardly ever get past the XML parser and into hwloc, so the input is a list
// of edits, of four bytes each. The findings in the corpus depend on these tables and files.
#include <array>
#include <sstream>
#include <vector>

#include <pugixml.hpp>

#include "test/fuzz/targets.hpp"
#include "topo/base/file.hpp"

namespace ft::test {
namespace {

constexpr std::array edited_values{"",
                                   "0",
                                   "1",
                                   "2",
                                   "3",
                                   "5",
                                   "-1",
                                   "4294967295",
                                   "2000000000",
                                   "99999999999999999999",
                                   "x",
                                   "0x0",
                                   "0x1",
                                   "0x2",
                                   "0x3",
                                   "0xff",
                                   "0xf...f",
                                   "0x1,0x0",
                                   "0x1,,,0x0",
                                   ",",
                                   "Machine",
                                   "System",
                                   "Package",
                                   "Socket",
                                   "Die",
                                   "Group",
                                   "NUMANode",
                                   "MemCache",
                                   "Cache",
                                   "L1Cache",
                                   "L2Cache",
                                   "L3Cache",
                                   "L1iCache",
                                   "Core",
                                   "PU",
                                   "Bridge",
                                   "PCIDev",
                                   "OSDev",
                                   "Misc",
                                   "0-1",
                                   "1-1",
                                   "1-0",
                                   "0-0",
                                   "7-7",
                                   "0000:00:00.0",
                                   "0000:[00-ff]",
                                   "0000:[ff-00]",
                                   "10000:01:00.0",
                                   "0302 [10de:2330] [0000:0000] a1",
                                   "nan",
                                   "1e39",
                                   "gp",
                                   "os",
                                   "1.0",
                                   "2.0",
                                   "2.9",
                                   "NVLinkBandwidth",
                                   "XGMIBandwidth",
                                   "XGMIHops",
                                   "1 2 ",
                                   "OSDev:1 PCIDev:2 ",
                                   "MCDRAM"};

constexpr std::array edited_names{
    "type",           "subtype",      "os_index",         "gp_index",        "id",
    "name",           "value",        "cpuset",           "complete_cpuset", "allowed_cpuset",
    "online_cpuset",  "nodeset",      "complete_nodeset", "allowed_nodeset", "depth",
    "kind",           "subkind",      "dont_merge",       "cache_size",      "cache_type",
    "local_memory",   "pci_busid",    "pci_type",         "pci_link_speed",  "bridge_type",
    "bridge_pci",     "osdev_type",   "nbobjs",           "indexing",        "length",
    "relative_depth", "latency_base", "version"};

void collect(pugi::xml_node element, std::vector<pugi::xml_node>& all) {
    all.push_back(element);
    for (const pugi::xml_node child : element.children()) {
        if (child.type() == pugi::node_element) collect(child, all);
    }
}

void apply_edit(pugi::xml_node root, const std::array<unsigned char, 4>& edit) {
    std::vector<pugi::xml_node> all;
    collect(root, all);
    pugi::xml_node element = all[edit[1] % all.size()];
    pugi::xml_node other = all[edit[3] % all.size()];
    const char* const name = edited_names.at(edit[2] % edited_names.size());
    const char* const value = edited_values.at(edit[3] % edited_values.size());
    const auto set = [&](const char* key, const std::string& text) {
        (element.attribute(key).empty() ? element.append_attribute(key) : element.attribute(key))
            .set_value(text.c_str());
    };
    const unsigned kind = edit[0] % 9;
    if (kind == 0) set(name, value);
    if (kind == 1) set(name, other.attribute(name).value());
    if (kind == 2) set("type", other.attribute("type").value());
    if (kind == 3) element.remove_attribute(name);
    if (kind == 4 && element != root) element.parent().remove_child(element);
    if (kind == 5) other.prepend_move(element);
    if (kind == 6 && all.size() < 500) other.append_copy(element);
    if (kind == 7) {
        for (const char* const key : {"cpuset", "complete_cpuset", "nodeset", "complete_nodeset"}) {
            if ((edit[2] % 2 == 0) == std::string_view(key).ends_with("cpuset")) set(key, value);
        }
    }
    if (kind == 8 && !element.text().empty()) {
        element.text().set(value);
        set("length", std::to_string(std::string_view(value).size()));
    }
}

}  // namespace

std::string edited_hwloc_xml(std::string_view edits) {
    static const std::array files{read_file(SOURCE_DIR "/test/data/server.hwloc2.xml"),
                                  read_file(SOURCE_DIR "/test/data/server.hwloc1.xml"),
                                  read_file(SOURCE_DIR "/test/data/linked.hwloc2.xml")};
    pugi::xml_document document;
    document.load_string(
        files.at(edits.empty() ? 0 : static_cast<unsigned char>(edits[0]) % files.size()).c_str());
    constexpr std::size_t most_edits = 12;
    for (std::size_t at = 1; at + 4 <= edits.size() && at < 4 * most_edits; at += 4) {
        std::array<unsigned char, 4> edit{};
        edits.copy(reinterpret_cast<char*>(edit.data()), edit.size(), at);
        apply_edit(document.document_element(), edit);
    }
    std::ostringstream text;
    document.save(text);
    return text.str();
}

}  // namespace ft::test

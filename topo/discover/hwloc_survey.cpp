#include "topo/discover/hwloc_survey.hpp"

#include <algorithm>
#include <set>
#include <string_view>

#include <hwloc.h>

#include "topo/base/text.hpp"
#include "topo/discover/bitmap.hpp"
#include "topo/formats/xml.hpp"
#include "topo/model/tree.hpp"

namespace ft {
namespace {

constexpr std::size_t max_hwloc_objects = 262144;
constexpr std::size_t max_children = 8192;  // hwloc takes quadratic time in them
constexpr unsigned max_os_index = 32767;    // hwloc makes masks of that many bits
constexpr unsigned max_matrix_objects = 4096;

class Survey {
public:
    HwlocFacts take(pugi::xml_node topology) && {
        facts_.major_version = topology.attribute("version").as_uint(1);
        if (topology.child("object").empty())
            throw Error(EINVAL, "<topology> has no <object>, so it is not hwloc XML");
        visit_children(topology);
        for (const pugi::xml_node matrix : topology.children()) {
            if (!std::string_view(matrix.name()).starts_with("distances2")) continue;
            check_matrix_size(matrix);
            if (std::string_view(matrix.attribute("indexing").value()) != "os") find_ends(matrix);
        }
        facts_.domains = WideDomains(domains_);
        return std::move(facts_);
    }

private:
    void visit_children(pugi::xml_node parent) {
        std::size_t children = 0;
        for (const pugi::xml_node object : parent.children("object")) {
            if (++objects_ > max_hwloc_objects)
                throw Error(EINVAL, "more than {} objects", max_hwloc_objects);
            if (++children > max_children)
                throw bad_element(parent, fmt::format("holds more than {} objects", max_children));
            visit(object);
            visit_children(object);
        }
    }

    void visit(pugi::xml_node object) {
        gp_indexes_.insert(object.attribute("gp_index").value());
        hwloc_obj_type_t type = HWLOC_OBJ_GROUP;  // stays for the types that only version 1 has
        hwloc_type_sscanf(object.attribute("type").value(), &type, nullptr, 0);
        check_mask_sizes(object, type);
        for (const pugi::xml_node matrix : object.children("distances")) check_matrix_size(matrix);
        if (type == HWLOC_OBJ_BRIDGE || type == HWLOC_OBJ_PCI_DEVICE)
            Tree::check_size(++pci_objects_);

        for (const char* const name : {"pci_busid", "bridge_pci"}) {
            if (const auto domain = pci_domain_in(object.attribute(name))) domains_.insert(*domain);
        }

        // In version 1 a NUMA node holds its CPUs.
        const bool is_memory = hwloc_obj_type_is_memory(type) != 0 && facts_.major_version > 1;
        const pugi::xml_attribute cpus = object.attribute("complete_cpuset");
        if (!is_memory && !cpus.empty() && hwloc_bitmap_sscanf(mask_.get(), cpus.value()) == 0)
            facts_.first_cpu[object] = static_cast<unsigned>(hwloc_bitmap_first(mask_.get()));
    }

    static void check_mask_sizes(pugi::xml_node object, hwloc_obj_type_t type) {
        const bool is_bit = type == HWLOC_OBJ_PU || type == HWLOC_OBJ_NUMANODE;
        // hwloc takes the highest index for one that is missing.
        if (is_bit && object.attribute("os_index").as_llong(-1) > max_os_index)
            throw bad_element(object, fmt::format("has an os_index above {}", max_os_index));
        if (is_bit && object.attribute("os_index").as_llong(-1) < 0)
            throw bad_element(object, "has no os_index");
        for (const pugi::xml_attribute attribute : object.attributes()) {
            const std::string_view words = attribute.value();  // of 32 bits each
            if (std::string_view(attribute.name()).ends_with("set") &&
                std::ranges::count(words, ',') > max_os_index / 32)
                throw bad_element(object, fmt::format("has a {} of more than {} bits",
                                                      attribute.name(), max_os_index + 1));
        }
    }

    static void check_matrix_size(pugi::xml_node matrix) {
        if (matrix.attribute("nbobjs").as_ullong() > max_matrix_objects)
            throw bad_element(matrix, fmt::format("has more than {} objects", max_matrix_objects));
    }

    /// Each is a gp_index, after its object's type where the types are mixed.
    void find_ends(pugi::xml_node matrix) {
        for (const pugi::xml_node row : matrix.children("indexes")) {
            for (const std::string& end : split(row.child_value(), ' ')) {
                if (!gp_indexes_.contains(std::string_view(end).substr(end.find(':') + 1)))
                    facts_.has_loose_matrix = true;
            }
        }
    }

    HwlocFacts facts_;
    Bitmap mask_ = new_bitmap();
    std::set<std::string_view> gp_indexes_;
    std::set<std::uint32_t> domains_;
    std::size_t pci_objects_ = 0;
    std::size_t objects_ = 0;
};

}  // namespace

std::optional<std::uint32_t> pci_domain_in(pugi::xml_attribute attribute) {
    const std::string_view name = attribute.name();
    const std::string_view value = attribute.value();
    if (name == "bridge_pci")
        return parse_integer<std::uint32_t>(value.substr(0, value.find(':')), 16);
    const auto address = name == "pci_busid" ? PciAddress::parse(value) : std::nullopt;
    return address ? std::optional(address->domain) : std::nullopt;
}

HwlocFacts survey_hwloc_xml(pugi::xml_node topology) { return Survey().take(topology); }

}  // namespace ft

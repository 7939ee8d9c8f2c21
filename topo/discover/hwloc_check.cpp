#include "topo/discover/hwloc_check.hpp"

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
constexpr unsigned max_os_index = 32767;

enum class Family { machine, cpus, memory, io, misc };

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

/// Words of 32 bits, the highest first; an empty one is zero. "0xf...f" stands for all that are
/// higher.
bool is_mask(std::string_view text) {
    if (text == "0xf...f") return true;
    if (text.starts_with("0xf...f,")) text.remove_prefix(8);
    const auto is_word = [](std::string_view word) {
        return parse_integer<std::uint32_t>(
                   word.starts_with("0x") || word.starts_with("0X") ? word.substr(2) : word, 16)
            .has_value();
    };
    return !text.empty() && !text.ends_with(',') &&
           static_cast<std::size_t>(std::ranges::count(text, ',')) <= max_os_index / 32 &&
           text.find(' ') == std::string_view::npos &&
           std::ranges::all_of(split(text, ','), is_word);
}

/// Null where the attribute is absent.
Bitmap mask_of(pugi::xml_node object, const char* key) {
    const pugi::xml_attribute attribute = object.attribute(key);
    if (attribute.empty()) return {};
    Bitmap mask = new_bitmap();
    if (!is_mask(attribute.value()) || hwloc_bitmap_sscanf(mask.get(), attribute.value()) != 0)
        throw bad_element(object, fmt::format("has a {} that is no mask of at most {} bits", key,
                                              max_os_index + 1));
    return mask;
}

std::size_t count_words(pugi::xml_node matrix, const char* name) {
    std::size_t count = 0;
    for (const pugi::xml_node row : matrix.children(name))
        count += split(row.child_value(), ' ').size();
    return count;
}

class Checker {
public:
    HwlocFacts check(pugi::xml_node topology) && {
        facts_.major_version = topology.attribute("version").as_uint(1);
        const pugi::xml_node root = topology.child("object");
        if (root.empty()) throw Error(EINVAL, "<topology> has no <object>, so it is not hwloc XML");
        if (!root.next_sibling("object").empty())
            throw bad_element(root.next_sibling("object"), "stands beside the machine");
        check_object(root, nullptr);
        // Version 1 has none on a machine without NUMA, whose nodeset is absent, empty or full.
        const Bitmap claimed = mask_of(root, "nodeset");
        if (nodes_.empty() && (!is_v1() || (claimed && hwloc_bitmap_weight(claimed.get()) > 0)))
            throw bad_element(root, "has no NUMANode");
        for (const pugi::xml_node matrix : topology.children()) {
            if (!std::string_view(matrix.name()).starts_with("distances2")) continue;
            check_matrix(matrix);
            if (std::string_view(matrix.attribute("indexing").value()) != "os") check_ends(matrix);
        }
        return std::move(facts_);
    }

private:
    struct Object {
        Family family;
        std::optional<hwloc_obj_type_t> type;
        Bitmap cpus{};
        Bitmap complete_cpus{};
        Bitmap cpus_of_children{};
        std::size_t children = 0;
    };

    [[nodiscard]] bool is_v1() const { return facts_.major_version < 2; }

    [[nodiscard]] Object kind_of(pugi::xml_node object) const {
        const std::string name = lower(object.attribute("type").value());
        if (name.empty()) throw bad_element(object, "has no type");
        hwloc_obj_type_t type{};
        if (name == "system" || name == "machine") return {Family::machine, HWLOC_OBJ_MACHINE};
        if (is_v1() && (name == "cache" || name == "tile" || name == "module"))
            return {Family::cpus, {}};
        if (hwloc_type_sscanf(name.c_str(), &type, nullptr, 0) != 0)
            throw bad_element(object, "has a type that hwloc does not know");
        if (type == HWLOC_OBJ_MACHINE) return {Family::machine, type};
        if (hwloc_obj_type_is_io(type) != 0) return {Family::io, type};
        if (type == HWLOC_OBJ_MISC)
            return {is_v1() && !object.attribute("cpuset").empty() ? Family::cpus : Family::misc,
                    type};
        // In version 1 a NUMA node holds its CPUs.
        return {hwloc_obj_type_is_memory(type) != 0 && !(is_v1() && type == HWLOC_OBJ_NUMANODE)
                    ? Family::memory
                    : Family::cpus,
                type};
    }

    [[nodiscard]] bool may_hold(const Object& parent, const Object& child) const {
        if (parent.type == HWLOC_OBJ_PU && child.family <= Family::cpus) return false;
        // Version 1 could join several machines into a system.
        if (child.family == Family::machine && !is_v1()) return false;
        return child.family == Family::misc || parent.family <= Family::cpus ||
               (parent.family == child.family && parent.type != HWLOC_OBJ_NUMANODE);
    }

    void check_object(pugi::xml_node element, Object* parent) {
        if (++objects_ > max_hwloc_objects)
            throw Error(EINVAL, "more than {} objects", max_hwloc_objects);
        if (parent != nullptr && ++parent->children > max_children)
            throw bad_element(element.parent(),
                              fmt::format("holds more than {} objects", max_children));
        ++uses_of_gp_index_[element.attribute("gp_index").value()];
        Object object = kind_of(element);
        if (parent == nullptr && object.family != Family::machine &&
            !(is_v1() && object.type == HWLOC_OBJ_NUMANODE))
            throw bad_element(element, "is the outermost object, which must be the Machine");
        if (parent != nullptr && !may_hold(*parent, object))
            throw bad_element(element, "cannot stand inside its parent");
        if (object.family <= Family::memory) {
            check_sets(element, object, parent);
            if (parent != nullptr && object.family <= Family::cpus)
                claim_cpus(element, object, *parent);
        } else {
            check_device(element, object);
        }
        for (const pugi::xml_node info : element.children("info")) {
            if (info.attribute("name").empty() || info.attribute("value").empty())
                throw bad_element(info, "needs a name and a value");
        }
        for (const pugi::xml_node matrix : element.children("distances")) check_matrix(matrix);
        for (const pugi::xml_node child : element.children("object")) check_object(child, &object);
    }

    void check_sets(pugi::xml_node element, Object& object, const Object* parent) {
        Bitmap nodes;
        for (const auto& [key, complete_key, allowed_key, own] :
             {std::tuple("cpuset", "complete_cpuset", "allowed_cpuset", &object.cpus),
              std::tuple("nodeset", "complete_nodeset", "allowed_nodeset", &nodes)}) {
            Bitmap complete = mask_of(element, complete_key);
            *own = mask_of(element, key);
            static_cast<void>(mask_of(element, allowed_key));
            // Version 1 has no node sets on a machine without NUMA.
            if (!*own && !complete && own == &nodes && is_v1() && object.type != HWLOC_OBJ_NUMANODE)
                continue;
            if (!*own || !complete)
                throw bad_element(element, fmt::format("has no {}", *own ? complete_key : key));
            if (hwloc_bitmap_isincluded(own->get(), complete.get()) == 0)
                throw bad_element(element,
                                  fmt::format("has a {} beyond its {}", key, complete_key));
            if (own == &object.cpus && object.family <= Family::cpus)
                facts_.first_cpu[element] =
                    static_cast<unsigned>(hwloc_bitmap_first(complete.get()));
            if (own == &object.cpus) object.complete_cpus = std::move(complete);
        }
        if (hwloc_bitmap_weight(object.cpus.get()) < 0)
            throw bad_element(element, "has CPUs without end");
        if (object.type == HWLOC_OBJ_PU) check_index(element, object.cpus, "cpuset", pus_);
        if (object.type == HWLOC_OBJ_NUMANODE) check_index(element, nodes, "nodeset", nodes_);
        // Files that were trimmed by hand keep the CPUs of objects that are gone, and hwloc copes.
        if (parent == nullptr && hwloc_bitmap_iszero(object.cpus.get()) != 0)
            throw bad_element(element, "has no CPUs");
    }

    /// Locality goes by these sets, so a wrong one would move devices to another NUMA node.
    static void claim_cpus(pugi::xml_node element, const Object& object, Object& parent) {
        if (!parent.cpus_of_children) parent.cpus_of_children = new_bitmap();
        hwloc_bitmap_s* const taken = parent.cpus_of_children.get();
        if (hwloc_bitmap_isincluded(object.cpus.get(), parent.complete_cpus.get()) == 0)
            throw bad_element(element, "has CPUs that its parent lacks");
        if (hwloc_bitmap_intersects(object.cpus.get(), taken) != 0)
            throw bad_element(element, "has CPUs of an object beside it");
        if (hwloc_bitmap_or(taken, taken, object.cpus.get()) != 0) throw std::bad_alloc();
    }

    static void check_index(pugi::xml_node element, const Bitmap& mask, const char* key,
                            std::set<unsigned>& seen) {
        const auto index = parse_integer<unsigned>(element.attribute("os_index").value());
        if (!index || *index > max_os_index || hwloc_bitmap_weight(mask.get()) != 1 ||
            hwloc_bitmap_isset(mask.get(), *index) == 0)
            throw bad_element(element,
                              fmt::format("needs an os_index, and just that bit as its {}", key));
        if (!seen.insert(*index).second)
            throw bad_element(element, fmt::format("repeats os_index {}", *index));
    }

    void check_device(pugi::xml_node element, const Object& object) {
        for (const pugi::xml_attribute attribute : element.attributes()) {
            if (std::string_view(attribute.name()).ends_with("set"))
                throw bad_element(element, fmt::format("cannot have a {}", attribute.name()));
        }
        if (object.type == HWLOC_OBJ_BRIDGE || object.type == HWLOC_OBJ_PCI_DEVICE)
            Tree::check_size(++pci_objects_);
        const std::string_view sides = element.attribute("bridge_type").value();
        if (object.type == HWLOC_OBJ_BRIDGE && sides != "0-1" && sides != "1-1")
            throw bad_element(element, "needs the bridge_type 0-1 or 1-1");
        if (object.type != HWLOC_OBJ_PCI_DEVICE) return;
        const auto address = PciAddress::parse(element.attribute("pci_busid").value());
        if (!address) throw bad_element(element, "needs a pci_busid such as 0000:53:00.0");
        const auto identity = parse_pci_type(element.attribute("pci_type").value());
        if (!identity)
            throw bad_element(element, "needs a pci_type with its class, vendor and device");
        if (address->domain > 0xffff) facts_.wide_domain_functions.emplace(*address, *identity);
    }

    static void check_matrix(pugi::xml_node matrix) {
        const std::size_t size =
            parse_integer<std::uint16_t>(matrix.attribute("nbobjs").value()).value_or(0);
        const bool is_old = std::string_view(matrix.name()) == "distances";
        const auto latencies = matrix.children("latency");
        const std::size_t values =
            is_old ? static_cast<std::size_t>(std::distance(latencies.begin(), latencies.end()))
                   : count_words(matrix, "u64values");
        if (size == 0 || values != size * size ||
            (!is_old && count_words(matrix, "indexes") != size))
            throw bad_element(matrix,
                              "does not have the indexes and values that its nbobjs calls for");
    }

    /// Each is a gp_index, after its object's type where the types are mixed.
    void check_ends(pugi::xml_node matrix) {
        for (const pugi::xml_node row : matrix.children("indexes")) {
            for (const std::string& end : split(row.child_value(), ' ')) {
                const auto uses =
                    uses_of_gp_index_.find(std::string_view(end).substr(end.find(':') + 1));
                if (uses == uses_of_gp_index_.end()) {
                    facts_.has_loose_matrix = true;
                } else if (uses->second > 1) {
                    throw bad_element(
                        matrix,
                        fmt::format("names gp_index {}, which several objects have", uses->first));
                }
            }
        }
    }

    HwlocFacts facts_;
    std::set<unsigned> pus_;
    std::set<unsigned> nodes_;
    std::map<std::string_view, std::size_t> uses_of_gp_index_;
    std::size_t pci_objects_ = 0;
    std::size_t objects_ = 0;
};

}  // namespace

HwlocFacts check_hwloc_xml(pugi::xml_node topology) { return Checker().check(topology); }

}  // namespace ft

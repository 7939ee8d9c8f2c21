// The JSON values that several outputs share.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include <nlohmann/json.hpp>

#include "core/topology.hpp"
#include "topo/model/path.hpp"

namespace ft {

using Json = nlohmann::ordered_json;

// Unknown values are null.
Json json_of(const std::string& text);
Json json_of(const char* text);
Json json_of(std::optional<Bandwidth> bandwidth);  ///< In Gb/s.
Json json_of(std::optional<Path> path);
Json json_of(std::optional<PciAddress> address);
Json json_of(std::optional<std::uint32_t> number);

/// The text of a whole output, with `format` as its first key.
std::string json_document(const Json& body);

/// A NIC as it is reached from the place `from`.
Json rail_json(const Topology& topology, NodeId from, NicId id);
Json rails_json(const Topology& topology, NodeId from, const std::vector<NicId>& ids);
/// The same, each with its weight.
Json rails_json(const Topology& topology, NodeId from, const MemoryRails& memory);

}  // namespace ft

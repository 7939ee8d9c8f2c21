#pragma once

#include <string>
#include <string_view>

#include <pugixml.hpp>

#include "topo/base/error.hpp"

namespace ft {

/// An XML file in whatever encoding and line ends it was saved, without its comments.
class XmlFile {
public:
    /// Throws an Error that says whether the bytes are empty, cut short, or no XML.
    explicit XmlFile(std::string_view bytes);

    [[nodiscard]] pugi::xml_node root() const { return document_.document_element(); }

private:
    pugi::xml_document document_;
};

/// An Error that quotes the element's start tag, so that the user can find it.
Error bad_element(pugi::xml_node element, const std::string& problem);

}  // namespace ft

#include "topo/formats/helper_protocol.hpp"

#include "topo/base/error.hpp"
#include "topo/base/text.hpp"

namespace ft::helper {
namespace {

/// A program may outlive the installation that it started with, and then meet a newer helper.
/// The number rises when a topic or its fields change. A Machine's bytes name their own layout.
constexpr std::string_view protocol_version = "protocol 4";

Error garbled_message() { return {EPROTO, "a message to or from the helper process is garbled"}; }

}  // namespace

std::string pack_fields(const Fields& fields) {
    std::string bytes;
    for (const std::string& field : fields)
        bytes.append(std::to_string(field.size())).append(":").append(field);
    return bytes;
}

std::optional<std::string> take_field(std::string_view& bytes) {
    const std::size_t colon = bytes.find_first_not_of("0123456789");
    if (colon == std::string_view::npos) return std::nullopt;
    const auto length = parse_integer<std::size_t>(bytes.substr(0, colon));
    if (!length || bytes[colon] != ':') throw garbled_message();
    if (bytes.size() - colon - 1 < *length) return std::nullopt;
    std::string field(bytes.substr(colon + 1, *length));
    bytes.remove_prefix(colon + 1 + *length);
    return field;
}

Fields unpack_fields(std::string_view bytes) {
    Fields fields;
    while (auto field = take_field(bytes)) fields.push_back(std::move(*field));
    if (!bytes.empty()) throw garbled_message();
    return fields;
}

std::string pack_question(const Question& question) {
    return pack_fields({std::string(protocol_version),
                        std::to_string(static_cast<unsigned>(question.topic)),
                        question.libfabric}) +
           pack_fields(question.fields);
}

Question unpack_question(std::string_view bytes) {
    if (const auto version = take_field(bytes); version != protocol_version) {
        throw Error(EPROTO,
                    "the program's fabtopo speaks {}, but the installed helper speaks {}; restart "
                    "the program",
                    version.value_or(""), protocol_version);
    }
    const auto topic = parse_integer<unsigned>(take_field(bytes).value_or(""));
    const auto libfabric = take_field(bytes);
    if (!topic || *topic > static_cast<unsigned>(Topic::probe) || !libfabric)
        throw garbled_message();
    return {static_cast<Topic>(*topic), unpack_fields(bytes), *libfabric};
}

// A reply starts with an errno value, which is 0 before an answer.
std::string pack_answer(Fields answer) {
    answer.insert(answer.begin(), "0");
    return pack_fields(answer);
}

std::string pack_failure(int code, const std::string& message) {
    return pack_fields({std::to_string(code), message});
}

Fields unpack_reply(std::string_view bytes) {
    const auto code = parse_integer<int>(take_field(bytes).value_or(""));
    Fields fields = unpack_fields(bytes);
    if (code == 0) return fields;
    if (!code || fields.size() != 1) throw garbled_message();
    throw Error(*code, "{}", fields.front());
}

}  // namespace ft::helper

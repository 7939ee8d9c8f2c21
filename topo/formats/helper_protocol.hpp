// What the library asks of the helper process, and how the two write it down. The helper is the
// only place where hwloc, libfabric and rdma-core run. docs/architecture.md says why.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace ft::helper {

inline constexpr const char* program_name = "fabtopo-helper";

/// The helper reads questions from this socket and writes its replies there. Standard output would
/// not do, because vendors' libraries print on it.
inline constexpr int socket_descriptor = 3;

/// The one function of the module that holds the helper's code for a process that cannot start
/// another. It passes the packed reply to `take`.
inline constexpr const char* module_function_name = "fabtopo_helper_reply";
using TakeReply = void (*)(void* context, const char* reply, std::size_t length);
using ModuleFunction = void (*)(const char* question, std::size_t length, TakeReply take,
                                void* context);

/// A list of texts, which may hold any bytes. A Machine travels as machine_to_bytes() has it.
using Fields = std::vector<std::string>;

/// Each comment gives the question's fields, then the answer's.
enum class Topic {
    /// A machine whose tree stands in for hwloc's, or nothing; the caller's packed devices if it
    /// gave a list, else no second field. The machine; "complete" unless a passing failure shows;
    /// the stamp of libfabric.conf, or nothing.
    live_machine,
    /// The bytes of the file. The machine.
    hwloc_xml,
    /// A recorded machine; the caller's packed devices. The machine whose NICs have those entries.
    recorded_nics,
    /// The live machine. The same with its health facts.
    health,
    /// The live machine with its health facts; its provider; lldpd's time limit in milliseconds.
    /// The same machine with its NICs' neighbours; "yes" unless lldpd overran that limit.
    neighbours,
    /// Nothing. fi_version() in decimal, or nothing if there is no libfabric.
    libfabric_version,
    /// The live machine; its provider; a vendor. "yes" if libfabric registers that vendor's memory.
    takes_iface,
    /// The live machine; its provider; a vendor. Pairs of a PCI address and "yes" or "no".
    exports_dmabuf,
    /// The live machine, in the first question only; its provider; a step. That step's answer.
    survey,
    /// The live machine; its provider; a rail's id; an accelerator's id or nothing. The Gb/s that
    /// moved over the rail; where the data was; "yes" if it was copied through host memory.
    probe,
};

struct Question {
    Topic topic;
    Fields fields{};
    std::string libfabric{};  ///< The file of the caller's libfabric. Empty if it has loaded none.
};

/// Each field is its length in decimal, a colon and its bytes.
std::string pack_fields(const Fields& fields);

/// Removes the first field from `bytes`. Gives nothing while a part of it has yet to arrive.
std::optional<std::string> take_field(std::string_view& bytes);

/// All the unpack functions throw an Error for bytes that the pack functions did not make.
Fields unpack_fields(std::string_view bytes);

std::string pack_question(const Question& question);
Question unpack_question(std::string_view bytes);

std::string pack_answer(Fields answer);
std::string pack_failure(int code, const std::string& message);
/// Returns an answer's fields, and throws a failure as an Error.
Fields unpack_reply(std::string_view bytes);

}  // namespace ft::helper

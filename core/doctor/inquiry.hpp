// Whatever starts a compute runtime or opens an endpoint is asked of a helper process, since a
// driver that hangs or crashes can be stopped in no other way.
#pragma once

#include <chrono>
#include <string>
#include <vector>

#include "core/topology.hpp"
#include "topo/formats/helper_protocol.hpp"

namespace ft::doctor {

/// The machine and its provider are added in front of these fields.
struct Inquiry {
    helper::Topic topic;
    helper::Fields fields;
};

struct Reply {
    /// A failure is the helper's own answer. At a death it has crashed, or was killed at the limit.
    enum class Kind { answer, failure, death, not_asked, no_helper };
    Kind kind = Kind::not_asked;
    helper::Fields answer{};
    std::string why_none{};
    int code = 0;  ///< The errno value of a failure or a death.
};

/// One reply for each inquiry. A helper that overruns the limit is killed, and a new one takes the
/// rest. After three such deaths, the rest is not asked.
std::vector<Reply> ask_each(const Topology& topology, const std::vector<Inquiry>& inquiries,
                            std::chrono::milliseconds limit);

}  // namespace ft::doctor

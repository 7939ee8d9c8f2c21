#include "topo/model/wiring.hpp"

#include <string>
#include <vector>

#include "topo/base/error.hpp"
#include "topo/base/text.hpp"

namespace ft {

const char* name_of(Wiring wiring) noexcept {
    if (wiring.isolated) return wiring.routed ? "isolated,routed" : "isolated";
    return wiring.routed ? "routed" : "subnets";
}

std::optional<Wiring> parse_wiring(std::string_view text) {
    const std::vector<std::string> words = split(lower(text), ',');
    if (words.empty() || words == std::vector<std::string>{"unknown"}) return std::nullopt;
    Wiring wiring;
    for (const std::string& word : words) {
        if (word == "routed") {
            wiring.routed = true;
        } else if (word == "isolated") {
            wiring.isolated = true;
        } else if (word != "subnets" || words.size() > 1) {
            throw Error(EINVAL,
                        "'{:.60}' is not a wiring; give 'subnets', 'routed', 'isolated', "
                        "'isolated,routed' or 'unknown'",
                        text);
        }
    }
    return wiring;
}

}  // namespace ft

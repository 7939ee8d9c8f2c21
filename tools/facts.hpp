// What `doctor` and `capture` share.
#pragma once

#include <chrono>
#include <memory>

#include "tools/command.hpp"
#include "tools/time_limit.hpp"

namespace ft::tools {

/// Opens what the options ask for, past the cache. The helper process gets `limit`.
Topology open_afresh(Invocation invocation, std::chrono::milliseconds limit);

/// Ends the program if a driver's files hang while open_afresh() reads them. Null for a recording.
std::unique_ptr<Watchdog> watch_live_open(const Invocation& invocation,
                                          std::chrono::milliseconds limit,
                                          Watchdog::LastWords last_words = {});

/// Opens afresh and under watch, with the live machine's links and health facts. `limit` is for
/// each step, and one that does not finish gives a warning.
Topology open_with_facts(const Invocation& invocation, std::chrono::milliseconds limit);

}  // namespace ft::tools

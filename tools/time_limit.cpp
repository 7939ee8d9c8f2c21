#include "tools/time_limit.hpp"

#include <unistd.h>

#include <cstdio>

#include "core/doctor/facts.hpp"
#include "tools/command.hpp"
#include "topo/base/error.hpp"
#include "topo/load/helper.hpp"

namespace ft::tools {

std::chrono::milliseconds parse_time_limit(const std::optional<std::string>& text) {
    if (!text) return doctor::usual_step;
    return about("--timeout", [&] { return helper::parse_time_limit(*text); });
}

void exit_at_once(int status) { _exit(std::fflush(stdout) == 0 ? status : exit_bad_input); }

Watchdog::Watchdog(std::chrono::milliseconds limit, const char* activity, LastWords last_words)
    : watcher_(std::async(std::launch::async, [limit, activity, tell = std::move(last_words),
                                               done = done_.get_future()] {
          if (done.wait_for(limit) == std::future_status::ready) return;
          const std::string message = fmt::format(
              "{} did not finish within {:g} s, so a driver may hang; --timeout gives it longer",
              activity, std::chrono::duration<double>(limit).count());
          print_error(message);
          if (tell) tell(message);
          exit_at_once(exit_bad_input);
      })) {}

}  // namespace ft::tools

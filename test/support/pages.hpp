// Following the manual's pages and the help's examples, as their reader would.
#pragma once

#include <string>
#include <vector>

#include "test/support/process.hpp"
#include "test/support/scratch.hpp"

namespace ft::test {

/// The fenced blocks of a Markdown page that are in that language, which may be none.
std::vector<std::string> blocks_of(const std::string& page, const std::string& language);

/// A shell in a folder of its own, with the command that was just built. Launchers and servers
/// are stand-ins. A server prints the NICs that it was given, and fails if it was given none.
class Terminal {
public:
    Terminal();

    /// Runs the lines without `set -e`, on the recording `input`. Without one they get the live
    /// machine, and of its NICs only loopback. A file in /etc, /var or /shared is in the folder
    /// instead.
    Outcome type(const std::string& lines, const std::string& input = "");

    /// Adds or replaces a stand-in.
    void program(const std::string& name, const std::string& script);

protected:
    Scratch folder_;
};

}  // namespace ft::test

#pragma once

#include <vector>

#include "test/caller/scene.hpp"

namespace ft::test {

/// Whose locks a call may take, apart from the C library's.
enum class Locks { ours, theirs_too };

/// A use of one public function, or of several that belong together, such as an open and its close.
struct PublicCall {
    /// With spaces between them.
    const char* functions;
    /// `theirs_too` if it enters libfabric or a runtime, which a forked child must then not do.
    Locks locks;
    /// Returns whether it gave what it should. It leaves nothing open, so it may be repeated.
    bool (*run)(const Scene&);
};

/// Every function of api/libfabtopo.map is in it.
const std::vector<PublicCall>& public_calls();

}  // namespace ft::test

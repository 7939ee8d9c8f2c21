#pragma once

namespace fake {

/// A provider's table of functions, and the copy of it that its objects get.
template <typename Table>
struct Patched {
    static inline Table original;
    static inline Table copy;

    static Table& install(Table*& table) {
        copy = original = *table;
        return *(table = &copy);
    }
};

}  // namespace fake

#pragma once

#include <sys/types.h>

#include <filesystem>
#include <string_view>

namespace ft {

/// A process that is killed while it writes leaves a file whose name is this and 16 digits.
inline constexpr std::string_view draft_prefix = ".fabtopo-";

struct WriteOptions {
    mode_t mode = 0666;     ///< Of a new file, less the umask.
    bool keep_mode = true;  ///< A replaced file keeps its own.
    bool durable = true;    ///< Wait for the disk, so that a crash leaves no empty file.
    /// Write to what a symbolic link, device or pipe leads to. Otherwise these are replaced.
    bool follow = true;
};

/// Readers see the old file or the new one, never a part, and a failure leaves the old one.
/// Throws an Error with the cause alone.
void write_file_atomically(const std::filesystem::path& path, std::string_view bytes,
                           const WriteOptions& options = {});

/// Writes all of `bytes`, or throws an Error with the cause alone.
void write_all(int descriptor, std::string_view bytes);

}  // namespace ft

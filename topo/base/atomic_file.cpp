#include "topo/base/atomic_file.hpp"

#include <fcntl.h>
#include <sys/stat.h>

#include <cstdio>
#include <random>
#include <system_error>

#include "topo/base/descriptor.hpp"
#include "topo/base/error.hpp"
#include "topo/base/file.hpp"

namespace ft {
namespace {

void require_success(bool succeeded) {
    const int code = errno;
    if (!succeeded) throw Error(code, "{}", error_text(code));
}

/// Where a chain of symbolic links ends, even if no file is there yet.
std::filesystem::path end_of_links(std::filesystem::path path) {
    constexpr int most_links = 40;  // the kernel's own limit
    for (int followed = 0; followed < most_links; ++followed) {
        std::error_code no_link;
        const std::filesystem::path target = std::filesystem::read_symlink(path, no_link);
        if (no_link) return path;
        path = path.parent_path() / target;
    }
    throw Error(ELOOP, "{}", error_text(ELOOP));
}

}  // namespace

void write_all(int descriptor, std::string_view bytes) {
    while (!bytes.empty()) {
        const ssize_t count = write(descriptor, bytes.data(), bytes.size());
        require_success(count >= 0 || errno == EINTR);
        if (count > 0) bytes.remove_prefix(static_cast<std::size_t>(count));
    }
}

void write_file_atomically(const std::filesystem::path& path, std::string_view bytes,
                           const WriteOptions& options) {
    struct stat old {};
    const bool exists =
        (options.follow ? stat(path.c_str(), &old) : lstat(path.c_str(), &old)) == 0;
    if (exists && options.follow && !S_ISREG(old.st_mode)) {
        const Descriptor stream(open(path.c_str(), O_WRONLY | O_CLOEXEC | O_NOCTTY));
        require_success(stream.is_open());
        write_all(stream.get(), bytes);
        return;
    }

    const std::filesystem::path target = options.follow ? end_of_links(path) : path;
    std::random_device random;
    const std::filesystem::path draft =
        target.parent_path() / fmt::format("{}{:08x}{:08x}", draft_prefix, random(), random());
    const bool replaces = options.keep_mode && exists && S_ISREG(old.st_mode);
    Descriptor file(open(draft.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC,
                         replaces ? mode_t{0600} : options.mode));
    require_success(file.is_open());
    try {
        if (replaces) require_success(fchmod(file.get(), old.st_mode & 0777U) == 0);
        write_all(file.get(), bytes);
        require_success((!options.durable || fsync(file.get()) == 0) && file.close() &&
                        std::rename(draft.c_str(), target.c_str()) == 0);
    } catch (...) {
        unlink(draft.c_str());
        throw;
    }
}

}  // namespace ft

#include "topo/load/stored_survey.hpp"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "topo/base/descriptor.hpp"
#include "topo/base/error.hpp"
#include "topo/base/file.hpp"

namespace ft {

Survey load_survey(const std::string& path, const HostKey& key) {
    return about("the survey " + path, [&] {
        const auto failure = [] {
            const int code = errno;
            return Error(code, "{}", error_text(code));
        };
        // A named pipe without a writer must not block the open.
        const Descriptor file(open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK));
        struct stat status {};
        if (path != "-" && (!file.is_open() || fstat(file.get(), &status) != 0)) throw failure();
        if (!S_ISREG(status.st_mode))
            throw Error(EINVAL, "it must be a plain file, since every process reads it for itself");
        // Mapping it would crash the program if someone overwrote the file meanwhile.
        const auto read_at = [&](std::uint64_t offset, std::size_t count) {
            std::string bytes(count, '\0');
            const ssize_t got = TEMP_FAILURE_RETRY(
                pread(file.get(), bytes.data(), count, static_cast<off_t>(offset)));
            if (got < 0) throw failure();
            bytes.resize(static_cast<std::size_t>(got));
            return bytes;
        };
        return find_in_survey(read_at, static_cast<std::uint64_t>(status.st_size), key);
    });
}

}  // namespace ft

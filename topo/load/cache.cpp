#include "topo/load/cache.hpp"

#include <fcntl.h>
#include <sys/resource.h>
#include <sys/stat.h>

#include <algorithm>
#include <array>
#include <ctime>
#include <thread>

#include "topo/base/atomic_file.hpp"
#include "topo/base/descriptor.hpp"
#include "topo/base/error.hpp"
#include "topo/base/file.hpp"
#include "topo/base/text.hpp"
#include "topo/formats/machine_bytes.hpp"
#include "topo/system/file_stamp.hpp"
#include "topo/system/pcie_links.hpp"

namespace ft {
namespace {

constexpr std::string_view entry_prefix = "fabtopo-";
constexpr std::string_view entry_suffix = ".cache";
constexpr std::size_t digest_length = 16;

std::string digest_of(std::string_view bytes) {
    return fmt::format("{:016x}", std::hash<std::string_view>()(bytes));
}

/// Throws an Error unless it is a plain file that only we can write. Not open if there is none.
Descriptor open_own(const std::string& path, int flags, struct stat& status) {
    Descriptor file(open(path.c_str(), flags | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC, 0600));
    if (!file.is_open() && errno == ENOENT) return file;
    if (!file.is_open() || fstat(file.get(), &status) != 0)
        throw Error(errno, "{}", error_text(errno));
    if (!S_ISREG(status.st_mode) || status.st_uid != geteuid() ||
        (status.st_mode & (S_IWGRP | S_IWOTH)) != 0)
        throw Error(EPERM, "it is not a file that is ours alone");
    return file;
}

/// The right to discover for one fingerprint, as a byte of a lock file. The kernel takes such a
/// lock from a process that dies, and gives none to its children. It belongs to the whole process,
/// so threads that open at the same time do not wait for each other.
class DiscoveryLock {
public:
    DiscoveryLock(const std::string& folder, const std::string& fingerprint)
        : byte_(static_cast<off_t>(std::hash<std::string>()(fingerprint) % (1U << 30U))) {
        try {
            struct stat status {};
            file_ = open_own(folder + "/fabtopo.lock", O_RDWR | O_CREAT, status);
        } catch (const Error&) {
            // Then nobody waits.
        }
    }

    /// False only while another process has it.
    [[nodiscard]] bool take() const {
        struct flock lock {};
        lock.l_type = F_WRLCK;
        lock.l_start = byte_;
        lock.l_len = 1;
        return fcntl(file_.get(), F_SETLK, &lock) == 0 || (errno != EAGAIN && errno != EACCES);
    }

    /// The kernel has no timed wait for a lock. Each pause is an eighth of the time so far.
    [[nodiscard]] bool take_within(std::chrono::steady_clock::duration patience) const {
        const auto start = std::chrono::steady_clock::now();
        while (!take()) {
            const auto waited = std::chrono::steady_clock::now() - start;
            if (waited >= patience) return false;
            std::this_thread::sleep_for(
                std::min(waited / 8 + std::chrono::milliseconds(1), patience - waited));
        }
        return true;
    }

    void give_up() { file_.close(); }

private:
    Descriptor file_;
    off_t byte_;
};

/// The clock may have been set back.
std::chrono::seconds time_since(std::time_t then) {
    return std::chrono::abs(std::chrono::seconds(std::time(nullptr) - then));
}

/// Past this limit a write would kill the process with SIGXFSZ.
bool may_write(std::size_t bytes) {
    rlimit limit{};
    return getrlimit(RLIMIT_FSIZE, &limit) != 0 || bytes <= limit.rlim_cur;
}

}  // namespace

std::string pack_entry(const std::string& fingerprint, const Cache::Found& found) {
    const std::string body = fingerprint + '\0' + found.stamp + '\0' + found.link_stamp + '\0' +
                             machine_to_bytes(found.machine);
    return digest_of(body) + body;
}

Cache::Found unpack_entry(std::string_view bytes, const std::string& fingerprint) {
    const std::string_view body = bytes.substr(std::min(digest_length, bytes.size()));
    if (!bytes.starts_with(digest_of(body))) throw Error(EINVAL, "it is damaged");
    if (!body.starts_with(fingerprint) || !body.substr(fingerprint.size()).starts_with('\0'))
        throw Error(EINVAL, "it is of another machine");
    std::string_view rest = body.substr(fingerprint.size() + 1);
    const auto next_stamp = [&] {
        std::string stamp(rest.substr(0, rest.find('\0')));
        rest.remove_prefix(std::min(stamp.size() + 1, rest.size()));
        return stamp;
    };
    std::string stamp = next_stamp();
    std::string link_stamp = next_stamp();
    if (!stamp_holds(stamp)) throw Error(EINVAL, "a file that it depends on has changed");
    return {machine_from_bytes(rest), true, std::move(stamp), std::move(link_stamp)};
}

Cache::Cache(std::string setting, const Log& log, std::chrono::milliseconds patience)
    : folder_(std::move(setting)), log_(log), patience_(patience) {
    // Unlike TMPDIR and the home folder, /dev/shm is never shared between hosts.
    if (folder_.empty()) folder_ = fmt::format("/dev/shm/fabtopo-{}", geteuid());
    constexpr std::array<std::string_view, 5> off{"off", "0", "no", "none", "false"};
    if (std::ranges::count(off, lower(trim(folder_))) != 0) folder_.clear();
    while (folder_.size() > 1 && folder_.ends_with('/'))
        folder_.pop_back();  // or lstat follows a link
}

bool Cache::prepare_folder() const {
    struct stat status {};
    if (lstat(folder_.c_str(), &status) != 0) {
        std::error_code ignored;
        std::filesystem::create_directories(std::filesystem::path(folder_).parent_path(), ignored);
        if ((mkdir(folder_.c_str(), 0700) != 0 && errno != EEXIST) ||
            lstat(folder_.c_str(), &status) != 0) {
            log_.write(LogLevel::warn, "no cache: {}: {}", folder_, error_text(errno));
            return false;
        }
    }
    const bool ours = S_ISDIR(status.st_mode) && status.st_uid == geteuid();
    if (!ours)
        log_.write(LogLevel::warn, "no cache: {} is not a folder of this user's own", folder_);
    return ours;
}

std::optional<Cache::Found> Cache::load(const std::string& path,
                                        const std::string& fingerprint) const {
    try {
        struct stat status {};
        const Descriptor file = open_own(path, O_RDONLY | O_NOATIME, status);
        if (!file.is_open() || time_since(status.st_mtime) > max_age) return std::nullopt;
        std::string bytes(std::min(static_cast<std::size_t>(status.st_size), max_entry_bytes),
                          '\0');
        bytes.resize(static_cast<std::size_t>(
            std::max<ssize_t>(read(file.get(), bytes.data(), bytes.size()), 0)));
        Found found = unpack_entry(bytes, fingerprint);
        found.entry = path;
        if (time_since(status.st_atime) >= link_check_interval) {
            if (!link_stamp_holds(found.link_stamp)) throw Error(EINVAL, "a PCIe link has changed");
            constexpr std::array<timespec, 2> accessed_now{{{0, UTIME_NOW}, {0, UTIME_OMIT}}};
            futimens(file.get(), accessed_now.data());
        }
        log_.write(LogLevel::debug, "reading the machine from the cache {}", path);
        return found;
    } catch (const Error& error) {
        log_.write(LogLevel::debug, "passing over the cache {}: {}", path, error.what());
        return std::nullopt;
    }
}

/// Makes room for one more entry, and removes the drafts of processes that were killed. The folder
/// may hold other files, which stay.
void Cache::evict() const {
    std::vector<std::pair<std::time_t, std::string>> entries;
    for (const std::string& name : list_folder(folder_)) {
        const bool is_draft =
            name.starts_with(draft_prefix) && name.size() == draft_prefix.size() + digest_length;
        const bool is_entry =
            name.starts_with(entry_prefix) && name.ends_with(entry_suffix) &&
            name.size() == entry_prefix.size() + digest_length + entry_suffix.size();
        const std::string path = folder_ + "/" + name;
        struct stat status {};
        if ((!is_draft && !is_entry) || lstat(path.c_str(), &status) != 0 ||
            status.st_uid != geteuid())
            continue;
        constexpr std::time_t longest_write = 60;
        if (is_draft && std::time(nullptr) - status.st_mtime > longest_write) unlink(path.c_str());
        if (is_entry) entries.emplace_back(status.st_mtime, path);
    }
    std::ranges::sort(entries, std::greater());
    for (std::size_t at = max_entries - 1; at < entries.size(); ++at)
        unlink(entries[at].second.c_str());
}

void Cache::store(const std::string& path, const std::string& fingerprint,
                  const Found& found) const {
    try {
        const std::string bytes = pack_entry(fingerprint, found);
        if (bytes.size() > max_entry_bytes || !may_write(bytes.size()))
            throw Error(EFBIG, "{}", error_text(EFBIG));
        evict();
        write_file_atomically(
            path, bytes, {.mode = 0600, .keep_mode = false, .durable = false, .follow = false});
    } catch (const Error& error) {
        log_.write(LogLevel::warn, "cannot write the cache {}: {}", path, error.what());
    }
}

Cache::Found Cache::get(const std::string& fingerprint,
                        const std::function<Found()>& discover) const {
    if (!is_on() || !prepare_folder()) return discover();
    const std::string path =
        fmt::format("{}/{}{}{}", folder_, entry_prefix, digest_of(fingerprint), entry_suffix);
    if (auto stored = load(path, fingerprint)) return std::move(*stored);

    DiscoveryLock turn(folder_, fingerprint);
    if (!turn.take()) {
        log_.write(LogLevel::debug, "waiting for another process to discover the machine");
        if (!turn.take_within(patience_))
            log_.write(LogLevel::warn,
                       "another process is slow to discover the machine, so this one does it too");
        // If that process stored nothing, those who waited must not now take turns.
        turn.give_up();
    }
    if (auto stored = load(path, fingerprint)) return std::move(*stored);
    Found found = discover();
    found.entry = path;
    if (found.lasting) store(path, fingerprint, found);
    return found;
}

void Cache::doubt_links(const std::string& entry) noexcept {
    constexpr std::array<timespec, 2> never_accessed{{{0, 0}, {0, UTIME_OMIT}}};
    utimensat(AT_FDCWD, entry.c_str(), never_accessed.data(), AT_SYMLINK_NOFOLLOW);
}

}  // namespace ft

#include "topo/system/file_stamp.hpp"

#include <sys/stat.h>

#include <fmt/format.h>

namespace ft {

std::string state_of_file(const std::string& path) {
    struct stat status {};
    if (stat(path.c_str(), &status) != 0) return {};
    return fmt::format("{} {} {}.{}", status.st_ino, status.st_size, status.st_ctim.tv_sec,
                       status.st_ctim.tv_nsec);
}

std::string stamp_file(const std::string& path) { return path + "\n" + state_of_file(path); }

bool stamp_holds(const std::string& stamp) {
    return stamp.empty() || stamp == stamp_file(stamp.substr(0, stamp.rfind('\n')));
}

}  // namespace ft

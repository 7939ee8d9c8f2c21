// The path is fixed when libfabric is built, and no function of libfabric's returns it. So it is
// looked for among the constants of the loaded library.
#include "topo/discover/libfabric_conf.hpp"

#include <link.h>

#include <span>
#include <string_view>

#include "topo/base/fork.hpp"

namespace ft {
namespace {

std::optional<std::string> conf_path_in(std::string_view constants) {
    using namespace std::string_view_literals;
    const std::size_t name = constants.find("/libfabric.conf\0"sv);
    if (name == std::string_view::npos) return std::nullopt;
    const std::string_view rest =
        constants.substr(constants.find('/', constants.rfind('\0', name) + 1));
    return std::string(rest.substr(0, rest.find('\0')));
}

int search_loaded_object(dl_phdr_info* object, std::size_t /*size*/, void* result) {
    const std::string_view file = object->dlpi_name;
    if (!file.substr(file.rfind('/') + 1).starts_with("libfabric.so")) return 0;
    auto& path = *static_cast<std::optional<std::string>*>(result);
    for (const auto& segment : std::span(object->dlpi_phdr, object->dlpi_phnum)) {
        if (path || segment.p_type != PT_LOAD || (segment.p_flags & (PF_R | PF_W)) != PF_R)
            continue;
        path = conf_path_in(
            {reinterpret_cast<const char*>(object->dlpi_addr + segment.p_vaddr), segment.p_filesz});
    }
    return 1;
}

}  // namespace

std::optional<std::string> libfabric_conf_path() {
    std::optional<std::string> path;
    const ForkDelay delay;  // fork() does not reset the lock that dl_iterate_phdr() holds
    dl_iterate_phdr(search_loaded_object, &path);
    return path;
}

}  // namespace ft

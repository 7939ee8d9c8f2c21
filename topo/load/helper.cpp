#include "topo/load/helper.hpp"

#include <dlfcn.h>
#include <link.h>
#include <sys/auxv.h>

#include <algorithm>
#include <cmath>
#include <cstring>
#include <filesystem>
#include <memory>

#include "config.h"
#include "topo/base/lazy.hpp"
#include "topo/base/libfabric.hpp"
#include "topo/base/library.hpp"
#include "topo/base/settings.hpp"
#include "topo/base/signal_handlers.hpp"
#include "topo/base/text.hpp"
#include "topo/base/write_signals.hpp"
#include "topo/formats/machine_bytes.hpp"
#include "topo/load/helper_process.hpp"

namespace ft::helper {
namespace {

namespace fs = std::filesystem;

/// The library or the program that holds this code.
fs::path find_own_file() noexcept {
    Dl_info place{};
    void* found = nullptr;
    dladdr1(reinterpret_cast<void*>(&find_own_file), &place, &found, RTLD_DL_LINKMAP);
    const char* name = found != nullptr ? static_cast<link_map*>(found)->l_name : "";
    if (*name == '\0') name = reinterpret_cast<const char*>(getauxval(AT_EXECFN));
    std::error_code ignored;
    return fs::absolute(name != nullptr ? name : "", ignored);
}

// The name may be relative, so it is read before the program can change its working folder. Neither
// of the two is ever destroyed, since exit handlers may open a topology.
const fs::path& own_file = *new fs::path(find_own_file());
const Lazy<std::string>& found_program = *new Lazy<std::string>;

bool may_load_libfabric = false;

std::string find_program() {
    std::error_code ignored;
    const fs::path folder = fs::weakly_canonical(own_file, ignored).parent_path();
    const fs::path beside = folder / program_name;
    const fs::path from_command = folder / LIBDIR_FROM_BINDIR / program_name;
    const bool is_beside = fs::exists(beside, ignored) || !fs::exists(from_command, ignored);
    return (is_beside ? beside : from_command.lexically_normal()) / program_name;
}

/// The caller's libfabric may need the rdma-core that came with it, while the helper has loaded the
/// installed one. If the caller's does not mend that, as when the file is gone, the installed
/// libfabric answers.
Answer ask_again(Question question, std::chrono::milliseconds limit, const Error& failure) {
    try {
        if (const std::string verbs = loaded_libibverbs(); !verbs.empty())
            return {Process(program_path(), verbs).ask(question, limit)};
    } catch (const Error& error) {
        if (error.code() != ELIBACC && error.code() != EIO) throw;
    }
    question.libfabric.clear();
    return {Process(program_path()).ask(question, limit),
            fmt::format("the helper process cannot load this program's libfabric ({}), so it "
                        "looked for the installed one, which may offer other NICs",
                        failure.what())};
}

/// The module stays loaded, since hwloc and rdma-core may not survive being unloaded.
Answer ask_in_this_process(Question question, const CannotStart& refusal) {
    const NoWriteSignals no_signals;  // hwloc and libfabric print on standard error
    const KeptSignalHandlers handlers;
    if (may_load_libfabric && open_library("libfabric.so.1", RTLD_LAZY) != nullptr)
        question.libfabric = loaded_libfabric_file();
    const fs::path path = fs::path(program_path()).replace_filename("in-process.so");
    void* const module = open_library(path.c_str(), RTLD_NOW | RTLD_LOCAL);
    void* const function = module != nullptr ? dlsym(module, module_function_name) : nullptr;
    if (function == nullptr) {
        throw Error(refusal.code(), "cannot start the helper process ({}), nor load its code ({})",
                    refusal.what(), dlerror());
    }
    const std::string bytes = pack_question(question);
    std::string reply;
    const TakeReply take = [](void* context, const char* data, std::size_t length) {
        static_cast<std::string*>(context)->assign(data, length);
    };
    reinterpret_cast<ModuleFunction>(function)(bytes.data(), bytes.size(), take, &reply);
    return {unpack_reply(reply),
            fmt::format("cannot start the helper process ({}), so its work was done in this one",
                        refusal.what())};
}

}  // namespace

const std::string& program_path() {
    return *found_program.get([] { return std::make_unique<std::string>(find_program()); });
}

void allow_loading_libfabric() noexcept { may_load_libfabric = true; }

bool is_helper_process() noexcept {
    return std::strcmp(program_invocation_name, program_name) == 0;
}

void refuse_within_helper() {
    if (is_helper_process())
        throw Error(EDEADLK, "the helper process does not start another helper");
}

Question question_about(Topic topic, Fields fields) {
    return {topic, std::move(fields), loaded_libfabric_file()};
}

std::chrono::milliseconds parse_time_limit(std::string_view text) {
    constexpr double most_seconds = 3600;
    std::string_view rest;
    const double seconds = leading_number(trim(text), &rest).value_or(0);
    if (seconds <= 0 || seconds > most_seconds || !rest.empty())
        throw Error(EINVAL, "'{}' is not a number of seconds up to {}", text, most_seconds);
    return std::chrono::milliseconds(std::llround(std::ceil(seconds * 1000)));
}

std::chrono::milliseconds default_time_limit() {
    const std::string text = resolve(Setting::timeout);
    if (trim(text).empty()) return std::chrono::seconds(60);
    return about(name_of(Setting::timeout), [&] { return parse_time_limit(text); });
}

Machine Answer::machine() const {
    Machine machine = machine_from_bytes(fields.at(0));
    if (!warning.empty() && std::ranges::count(machine.warnings, warning) == 0)
        machine.warnings.push_back(warning);
    return machine;
}

Answer ask(Topic topic, Fields fields, std::optional<std::chrono::milliseconds> limit) {
    refuse_within_helper();
    if (!limit) limit = default_time_limit();
    const Question question = question_about(topic, std::move(fields));
    try {
        return {Process(program_path()).ask(question, *limit)};
    } catch (const CannotStart& refusal) {
        return ask_in_this_process(question, refusal);
    } catch (const Error& error) {
        if (error.code() != ELIBACC) throw;
        return ask_again(question, *limit, error);
    }
}

}  // namespace ft::helper

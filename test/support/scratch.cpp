#include "test/support/scratch.hpp"

#include <unistd.h>

#include <cstdlib>
#include <fstream>
#include <stdexcept>
#include <vector>

#include "topo/base/settings.hpp"

namespace ft::test {
namespace {

/// The developer's own settings must not reach the tests.
[[maybe_unused]] const bool environment_is_clean = [] {
    std::vector<std::string> names;
    for (char** entry = environ; *entry != nullptr; ++entry) {
        const std::string text = *entry;
        const std::string name = text.substr(0, text.find('='));
        if (name.starts_with("FABTOPO_") || name.starts_with("FI_") || name.starts_with("HWLOC_") ||
            name.ends_with("_VISIBLE_DEVICES")) {
            names.push_back(name);
        }
    }
    for (const std::string& name : names) unsetenv(name.c_str());
    return true;
}();

}  // namespace

Scratch::Scratch() {
    std::string pattern = std::filesystem::temp_directory_path() / "fabtopo-test-XXXXXX";
    if (mkdtemp(pattern.data()) == nullptr) throw std::runtime_error("mkdtemp failed");
    path_ = pattern;
}

Scratch::~Scratch() {
    std::error_code ignored;
    std::filesystem::remove_all(path_, ignored);
}

std::string Scratch::write(const std::filesystem::path& name, const std::string& bytes) {
    const std::filesystem::path file = path_ / name;
    std::filesystem::create_directories(file.parent_path());
    std::ofstream(file, std::ios::binary) << bytes;
    return file;
}

void ScopedEnv::set(const std::string& name, const std::string& value) {
    saved_.try_emplace(name, environment(name.c_str()));
    setenv(name.c_str(), value.c_str(), 1);
}

ScopedEnv::~ScopedEnv() {
    for (const auto& [name, value] : saved_) {
        if (value) {
            setenv(name.c_str(), value->c_str(), 1);
        } else {
            unsetenv(name.c_str());
        }
    }
}

std::string data_path(const std::string& name) { return SOURCE_DIR "/test/data/" + name; }

std::string replaced(std::string text, const std::string& from, const std::string& to) {
    std::size_t at = text.find(from);
    if (at == std::string::npos) throw std::logic_error("the text has no " + from);
    for (; at != std::string::npos; at = text.find(from, at + to.size()))
        text.replace(at, from.size(), to);
    return text;
}

std::string error_of(const std::function<void()>& work) {
    try {
        work();
    } catch (const std::runtime_error& error) {
        return error.what();
    }
    return "no error";
}

}  // namespace ft::test

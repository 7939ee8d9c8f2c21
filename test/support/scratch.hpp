#pragma once

#include <filesystem>
#include <functional>
#include <map>
#include <optional>
#include <string>

namespace ft::test {

/// A temporary folder that goes away with all that is in it.
class Scratch {
public:
    Scratch();
    Scratch(const Scratch&) = delete;
    Scratch& operator=(const Scratch&) = delete;
    ~Scratch();

    [[nodiscard]] const std::filesystem::path& path() const { return path_; }
    /// Writes a file, with the folders above it, and returns its path.
    std::string write(const std::filesystem::path& name, const std::string& bytes);

private:
    std::filesystem::path path_;
};

/// Sets variables until it goes out of scope.
class ScopedEnv {
public:
    ScopedEnv() = default;
    ScopedEnv(const std::string& name, const std::string& value) { set(name, value); }
    ScopedEnv(const ScopedEnv&) = delete;
    ScopedEnv& operator=(const ScopedEnv&) = delete;
    ~ScopedEnv();

    void set(const std::string& name, const std::string& value);

private:
    std::map<std::string, std::optional<std::string>> saved_;
};

/// The path of a file in test/data.
std::string data_path(const std::string& name);

/// `text` with every `from` replaced. Throws if there is none, so that no edit is idle.
std::string replaced(std::string text, const std::string& from, const std::string& to);

/// The message of what `work` throws, or "no error".
std::string error_of(const std::function<void()>& work);

}  // namespace ft::test

// Tells the variables that fabtopo has set from those that a user has, so that a later `run` or
// export can replace the former. The variable FABTOPO_OWN lists them, each with a digest of its
// value: one that has been changed since is the user's.
#pragma once

#include <optional>
#include <set>
#include <string>
#include <utility>
#include <vector>

namespace ft {

using VariableTest = bool (*)(const std::string& name);

/// Whether it is a variable of `export lnx`, which no other export and no `run` replaces.
bool is_of_lnx(const std::string& name);
constexpr const char* lnx_links = "FI_LNX_PROV_LINKS";
constexpr const char* open_mpi_address_vector = "OMPI_MCA_mtl_ofi_av";

class OwnVariables {
public:
    static constexpr const char* variable = "FABTOPO_OWN";
    /// The user's pins, while FABTOPO_PIN holds those of `run --per-rank`.
    static constexpr const char* users_pins = "FABTOPO_USERS_PIN";

    static OwnVariables from_environment();

    [[nodiscard]] bool empty() const noexcept { return entries_.empty(); }
    /// Whether the variable is set, and to the value that was added.
    [[nodiscard]] bool has(const std::string& name) const;
    /// All of which that holds.
    [[nodiscard]] std::vector<std::string> names() const;
    void add(const std::string& name, const std::string& value);

    /// An outer `run` also lists the warnings that it gave.
    [[nodiscard]] bool has_told(const std::string& warning) const;
    void add_told(const std::string& warning);

    /// The value for `variable`.
    [[nodiscard]] std::string text() const;

private:
    std::set<std::string> entries_;  // "NAME:digest"
};

/// While it exists, the environment lacks what an earlier `run` or export set to choose NICs, so
/// that a machine opened meanwhile shows all that the user allows. It is for the command, which has
/// one thread.
class OuterVariablesHidden {
public:
    OuterVariablesHidden();
    OuterVariablesHidden(const OuterVariablesHidden&) = delete;
    OuterVariablesHidden& operator=(const OuterVariablesHidden&) = delete;
    ~OuterVariablesHidden();

private:
    std::vector<std::pair<std::string, std::string>> hidden_;
};

}  // namespace ft

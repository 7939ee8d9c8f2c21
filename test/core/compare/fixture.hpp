#pragma once

#include <functional>

#include "core/compare/fleet.hpp"
#include "test/core/doctor/fixture.hpp"
#include "test/support/export_fixtures.hpp"
#include "topo/formats/snapshot.hpp"

namespace ft::test {

class Fleets : public Doctor {
protected:
    Fleets() { pci("12:00.0").controls->acs = 0; }

    /// Saves the sound server with a change.
    void save(
        const std::string& name, const std::function<void()>& change = [] {}) {
        const Machine sound = machine;
        change();
        files.push_back(folder.write(name, write_snapshot(machine, SnapshotForm::identified)));
        machine = sound;
    }

    static std::string base_names(const Names& paths) {
        Names words;
        for (const std::string& path : paths)
            words.push_back(std::filesystem::path(path).filename());
        return join(words, " ");
    }

    /// For each model, its usual files, and then each odd group's with the properties that differ.
    [[nodiscard]] Names groups() const {
        Names lines;
        for (const FleetModel& model : compare_fleet(files, {}).models) {
            lines.push_back(base_names(model.usual));
            for (const auto& [paths, found] : model.odd) {
                lines.push_back(base_names(paths));
                for (const Difference& one : found) {
                    if (one.nature != Nature::consequence) lines.back() += " /" + one.property;
                }
            }
        }
        return lines;
    }

    /// Of the largest model.
    [[nodiscard]] Names gaps() const {
        Names lines;
        const Fleet fleet = compare_fleet(files, {});
        for (const auto& [paths, gap] : fleet.models.at(0).gaps)
            lines.push_back(gap_text(gap) + ": " + base_names(paths));
        return lines;
    }

    Scratch folder;
    Names files;
};

}  // namespace ft::test

#include "tools/peers.hpp"

#include <algorithm>
#include <map>

#include <fmt/core.h>

#include "tools/layout.hpp"
#include "topo/base/text.hpp"
#include "topo/model/route.hpp"

namespace ft::tools {
namespace {

/// What the routes that share a cell's word have in common.
class Legend {
public:
    /// Routes that differ in kind or figures get a letter each: NV, NVb, NVc.
    std::string word_for(const Route& route) {
        if (route.reach == Reach::same_device) return "-";
        const std::string mark = route.peer_access == false ? "!" : "";
        barred_ = barred_ || !mark.empty();
        if (route.reach == Reach::pcie) return text_of(route.path) + mark;
        const auto [entry, is_new] = words_.try_emplace(sentence_for(route));
        if (is_new) {
            const std::string stem = stem_for(route);
            const std::size_t taken = uses_[stem]++;
            entry->second = taken == 0   ? stem
                            : taken < 26 ? stem + static_cast<char>('a' + taken)
                                         : fmt::format("{}.{}", stem, taken);
        }
        return entry->second + mark;
    }

    void print() const {
        std::map<std::string, std::string> by_word;
        for (const auto& [sentence, word] : words_) by_word.emplace(word, sentence);
        Table table;
        for (const auto& [word, sentence] : by_word) table.add_row({word, sentence});
        if (barred_) table.add_row({"!", "no peer access"});
        table.print();
        if (!words_.empty() || barred_) fmt::print("\n");
    }

private:
    static std::string stem_for(const Route& route) {
        if (route.reach == Reach::indirect) return fmt::format("HOP{}", route.hops);
        constexpr std::array stems{"NV", "XG", "UA"};
        return fmt::format("{}{}", stems.at(static_cast<std::size_t>(*route.kind)),
                           route.reach == Reach::switched ? "S"
                           : route.count                  ? std::to_string(*route.count)
                                                          : "");
    }

    static std::string sentence_for(const Route& route) {
        std::string how = "direct";
        if (route.reach == Reach::switched) how = "through a switch";
        if (route.reach == Reach::indirect)
            how = fmt::format("through another accelerator, {} hops", route.hops);
        return fmt::format("{}, {}{}, {} Gb/s", title_of(*route.kind), how,
                           route.count ? ", " + counted(*route.count, "link") : "",
                           text_of(route.bandwidth));
    }

    std::map<std::string, std::string> words_;  // by sentence
    std::map<std::string, std::size_t> uses_;   // of each stem
    bool barred_ = false;
};

}  // namespace

std::vector<Json> peers_json(const Topology& topology) {
    const std::vector<Accelerator>& accelerators = topology.machine.accelerators;
    const Router router(topology.machine, topology.interconnect());
    std::vector<Json> all;
    for (AcceleratorId from = 0; from < accelerators.size(); ++from) {
        Json& peers = all.emplace_back(Json::array());
        for (const Route& route : router.from(from)) {
            peers.push_back(
                {{"pci", accelerators[peers.size()].pci.text()},
                 {"reach", name_of(route.reach)},
                 {"link", route.kind ? Json(name_of(*route.kind)) : Json()},
                 {"hops", route.hops},
                 {"links", json_of(route.count)},
                 {"gbps", json_of(route.bandwidth)},
                 {"peer_access", route.peer_access ? Json(*route.peer_access) : Json()},
                 {"path", json_of(route.path)},
                 {"via", route.via ? Json(accelerators[*route.via].pci.text()) : Json()}});
        }
    }
    return all;
}

void print_peers(const Topology& topology) {
    const auto count = static_cast<AcceleratorId>(topology.machine.accelerators.size());
    if (count < 2) return;
    const Router router(topology.machine, topology.interconnect());
    Legend legend;
    std::vector<Table> blocks((count + accelerators_per_block - 1) / accelerators_per_block);
    const auto add_rows = [&](const std::string& head, const std::vector<std::string>& cells) {
        for (AcceleratorId first = 0; first < count; first += accelerators_per_block) {
            std::vector<std::string> row{head};
            row.insert(row.end(), cells.begin() + first,
                       cells.begin() + std::min(count, first + accelerators_per_block));
            blocks[first / accelerators_per_block].add_row(std::move(row));
        }
    };
    std::vector<std::string> cells;
    for (AcceleratorId id = 0; id < count; ++id) cells.push_back(fmt::format("#{:<4}", id));
    add_rows("PEER", cells);
    for (AcceleratorId from = 0; from < count; ++from) {
        cells.clear();
        for (const Route& route : router.from(from)) cells.push_back(legend.word_for(route));
        add_rows(fmt::format("#{}", from), cells);
    }
    for (const Table& block : blocks) {
        block.print();
        fmt::print("\n");
    }
    legend.print();
}

}  // namespace ft::tools

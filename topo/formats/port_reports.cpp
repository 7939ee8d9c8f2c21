#include "topo/formats/port_reports.hpp"

#include <algorithm>
#include <set>
#include <utility>

#include "topo/base/error.hpp"
#include "topo/base/text.hpp"
#include "topo/formats/pasted_text.hpp"

namespace ft {
namespace {

constexpr std::size_t max_reports = 16384;

std::optional<PortState> state_named(std::string_view word) {
    if (word.starts_with("port_")) word.remove_prefix(5);
    if (word == "active" || word == "active_defer") return PortState::up;
    if (word == "down") return PortState::down;
    if (word == "init" || word == "initializing" || word == "armed") return PortState::initializing;
    return std::nullopt;
}

std::optional<Network> link_layer_named(std::string_view word) {
    if (word == "infiniband" || word == "ib") return Network::infiniband;
    return word == "ethernet" ? std::optional(Network::roce) : std::nullopt;
}

std::optional<Bandwidth> gbps_in(std::string_view word) {
    std::string_view unit;
    const auto gbps = leading_number(word, &unit);
    return gbps && (unit.empty() || unit.starts_with("gb")) ? Bandwidth::reported_gbps(*gbps)
                                                            : std::nullopt;
}

/// "MT4129" is the PCI device id in decimal.
std::optional<std::uint16_t> mellanox_id_in(std::string_view word) {
    return word.starts_with("mt") ? parse_integer<std::uint16_t>(word.substr(2)) : std::nullopt;
}

/// Goes word by word, so that neither a prefix on each line nor lines that were joined matter.
class ReportScanner {
public:
    void take(Words words, std::size_t line) {
        words_ = words;
        line_ = line;
        for (at_ = 0; at_ < words.size(); ++at_) {
            const std::string key = word(0);
            if (key == "==") read_interface();
            if (!read_heading(key) && key.ends_with(':') && device_) read_field(key);
        }
    }

    std::vector<PortReport> finish(std::vector<std::string>& warnings) && {
        if (stray_line_) {
            warnings.push_back(fmt::format(
                "line {} is of a port whose device's heading is missing, so that port is left out",
                *stray_line_));
        }
        return std::move(reports_);
    }

private:
    /// The word that far from the current one, in lower case. Empty outside the line.
    [[nodiscard]] std::string word(std::ptrdiff_t offset) const {
        return lower(as_written(offset));
    }
    [[nodiscard]] std::string_view as_written(std::ptrdiff_t offset) const {
        const std::size_t at = at_ + static_cast<std::size_t>(offset);
        return at < words_.size() ? words_[at] : std::string_view();
    }

    bool read_heading(const std::string& key) {
        if ((key == "ca" || key == "ca:" || key == "rnic") && word(1) != "type:")
            return begin_device("ibstat");
        if (key == "hca_id:") return begin_device("ibv_devinfo");
        if (key == "device" && word(-1) == "infiniband" && word(2) == "port")
            return begin_device("ibstatus");
        if (!device_ || (key != "port" && key != "port:")) return false;
        // "Port 1:", "port: 1" and "port 1 status:".
        std::string number = word(1);
        const bool has_colon = number.ends_with(':');
        if (has_colon) number.pop_back();
        const auto port = parse_integer<std::uint8_t>(number);
        if (!port || (key == "port" && !has_colon && word(2) != "status:")) return false;
        if (*port <= last_port_) {
            lose_device();
        } else {
            device_->port = last_port_ = *port;
            current_.reset();
        }
        return true;
    }

    bool begin_device(const char* command) {
        if (!is_device_name(as_written(1))) return false;
        device_ = PortReport{command, line_, std::string(as_written(1))};
        current_.reset();
        last_port_ = 0;
        is_mellanox_ = false;
        return true;
    }

    /// What repeats within a device is of the next one, whose heading was cut or filtered out.
    void lose_device() {
        if (!stray_line_) stray_line_ = line_;
        device_.reset();
    }

    PortReport& add(PortReport report) {
        if (reports_.size() == max_reports)
            throw Error(EINVAL, "the text reports on more than {} ports", max_reports);
        return reports_.emplace_back(std::move(report));
    }

    void read_field(const std::string& key) {
        const std::string before = word(-1);
        std::string value = word(1);
        if (key == "vendor_id:") is_mellanox_ = value == "0x02c9" || value == "0x15b3";
        if (key == "vendor_part_id:" && is_mellanox_)
            device_->facts.mellanox_id = parse_integer<std::uint16_t>(value);
        if (key == "type:" && before == "ca") device_->facts.mellanox_id = mellanox_id_in(value);

        if (key == "state:" && before != "physical" && before != "phys") {
            if (value.ends_with(':')) value = word(2);  // "4: ACTIVE"
            if (const auto state = state_named(value)) set(key, port().facts.state, state);
        } else if (key == "link_layer:" || (key == "layer:" && before == "link")) {
            set(key, port().facts.link_layer, link_layer_named(value));
        } else if (key == "rate:" && gbps_in(value)) {
            set(key, port().facts.rate, gbps_in(value));
        } else if (key == "effective_speed:" || (key == "speed:" && before == "effective")) {
            set(key, port().effective_rate, gbps_in(value));
        } else if (key == "active_width:") {
            port();
            set(key, lanes_, parse_integer<std::uint8_t>(value.substr(0, value.find('x'))));
        } else if (const auto lane = key == "active_speed:" ? gbps_in(value) : std::nullopt) {
            auto& rate = port().facts.rate;
            if (lanes_) set(key, rate, Bandwidth::reported_gbps(lane->in_gbps() * *lanes_));
        }
    }

    /// The report of the current port. Output that grep has thinned may lack "Port 1:".
    PortReport& port() {
        if (!current_) {
            current_ = reports_.size();
            add(device_.value());
            last_port_ = std::max<std::uint32_t>(last_port_, 1);
            keys_.clear();
            lanes_.reset();
        }
        return reports_[*current_];
    }

    template <typename Value>
    void set(const std::string& key, std::optional<Value>& field, std::optional<Value> value) {
        if (keys_.insert(key).second) {
            field = value;
        } else {
            lose_device();
        }
    }

    /// "mlx5_0 port 1 ==> ib0 (Up)", or with -v
    /// "0000:03:00.0 mlx5_0 (MT4129 - PART) TITLE fw 28.39.3004 port 1 (DOWN  ) ==> ib0 (Down)".
    void read_interface() {
        std::ptrdiff_t port = -2;
        while (port > -4 && word(port) != "port") --port;
        const auto number = parse_integer<std::uint8_t>(word(port + 1));
        if (word(port) != "port" || number.value_or(0) == 0 || !is_device_name(as_written(1)))
            return;
        PortReport report{"ibdev2netdev", line_, "", number.value_or(1)};
        std::ptrdiff_t device = port - 1;
        if (port < -2) {
            constexpr std::ptrdiff_t longest_title = 64;
            const std::string state = word(port + 2).substr(1);
            report.facts.state = state_named(state.substr(0, state.find(')')));
            while (!word(device + 1).starts_with("(mt") && word(device + 1) != "(na") {
                if (--device < -longest_title) return;
            }
            if (word(device).starts_with("mlx"))
                report.facts.mellanox_id = mellanox_id_in(word(device + 1).substr(1));
        }
        if (!is_device_name(as_written(device))) return;
        report.device = as_written(device);
        report.facts.netdev = as_written(1);
        if (word(2) == "(up)" || word(2) == "(down)") report.netdev_is_up = word(2) == "(up)";
        add(std::move(report));
    }

    Words words_;
    std::size_t at_ = 0;
    std::size_t line_ = 0;
    std::vector<PortReport> reports_;
    std::optional<PortReport> device_;    // what its ports have in common
    std::optional<std::size_t> current_;  // among the reports
    std::uint32_t last_port_ = 0;
    bool is_mellanox_ = false;
    std::set<std::string> keys_;  // that the current port has had
    std::optional<std::uint8_t> lanes_;
    std::optional<std::size_t> stray_line_;
};

/// Linux names IP-over-InfiniBand interfaces "ib...", and Ethernet's "en..." or "eth...".
std::optional<Network> link_layer_of_interface(std::string_view name) {
    if (name.starts_with("ib")) return Network::infiniband;
    if (name.starts_with("en") || name.starts_with("eth")) return Network::roce;
    return std::nullopt;
}

/// The reports of one port.
class PortMerger {
public:
    void add(const PortReport& report) { reports_.push_back(&report); }

    PortFacts merged(std::vector<std::string>& conflicts) const {
        const auto agreed = [&](const char* what, auto fact_of) {
            const PortReport* first = nullptr;
            for (const PortReport* const report : reports_) {
                if (!fact_of(*report)) continue;
                if (first == nullptr) first = report;
                if (fact_of(*report) == fact_of(*first)) continue;
                conflicts.push_back(fmt::format("lines {} and {} differ on the {} of {}",
                                                first->line, report->line, what, report->device));
                return decltype(fact_of(*report))();
            }
            return fact_of(first != nullptr ? *first : *reports_.front());
        };
        const std::size_t earlier = conflicts.size();
        PortFacts facts{
            agreed("state", [](const PortReport& one) { return one.facts.state; }),
            agreed("link layer", [](const PortReport& one) { return one.facts.link_layer; }),
            agreed("rate", [](const PortReport& one) { return one.effective_rate; }),
            agreed("model", [](const PortReport& one) { return one.facts.mellanox_id; })};
        if (!facts.rate)
            facts.rate = agreed("rate", [](const PortReport& one) { return one.facts.rate; });
        const auto named = std::ranges::find_if(
            reports_, [](const PortReport* one) { return !one->facts.netdev.empty(); });
        if (named == reports_.end() || conflicts.size() > earlier) return facts;

        // A port's own interface comes before its VLANs and partitions.
        facts.netdev = (*named)->facts.netdev;
        if (!facts.link_layer) facts.link_layer = link_layer_of_interface(facts.netdev);
        if (facts.state) return facts;
        const auto is_up = agreed("state", [&](const PortReport& one) {
            return one.facts.netdev == facts.netdev ? one.netdev_is_up : std::nullopt;
        });
        // InfiniBand carries RDMA while its interface is down, and many sites leave it so.
        if (is_up == true) facts.state = PortState::up;
        if (is_up == false && facts.link_layer == Network::roce) facts.state = PortState::down;
        return facts;
    }

private:
    std::vector<const PortReport*> reports_;
};

}  // namespace

std::vector<PortReport> find_port_reports(std::string_view text,
                                          std::vector<std::string>& warnings) {
    ReportScanner scanner;
    PastedLines lines(text);
    while (const auto line = lines.next()) scanner.take(pasted_words(*line), lines.number());
    return std::move(scanner).finish(warnings);
}

ReportedPorts merge_port_reports(std::span<const PortReport> reports,
                                 std::vector<std::string>& warnings) {
    std::map<std::pair<std::string, std::uint32_t>, PortMerger> mergers;
    for (const PortReport& report : reports) mergers[{report.device, report.port}].add(report);
    ReportedPorts ports;
    std::vector<std::string> conflicts;
    for (const auto& [port, merger] : mergers)
        ports[port.first][port.second] = merger.merged(conflicts);
    if (!conflicts.empty()) {
        warnings.push_back(fmt::format(
            "{}{}. What differs is left unknown; keep only the output of the matrix's own host",
            conflicts.front(),
            conflicts.size() > 1 ? ", and others on " + counted(conflicts.size() - 1, "more fact")
                                 : ""));
    }
    return ports;
}

}  // namespace ft

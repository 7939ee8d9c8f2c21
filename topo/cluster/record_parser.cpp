// parse_record() and parse_offer() of record.hpp: one line of JSON into a Record, with a message
// for each bad value. An offer is read as a record that has only NICs.
#include <algorithm>
#include <array>
#include <bitset>
#include <cmath>
#include <limits>
#include <utility>

#include <nlohmann/json.hpp>

#include "topo/base/error.hpp"
#include "topo/base/text.hpp"
#include "topo/cluster/record.hpp"

namespace ft::cluster {
namespace {

/// The places in a record where a value can stand.
enum class Field {
    rail_id,
    rail_name,
    network,
    subnet,
    gbps,
    rate,
    function,
    cost,
    format,
    kind,
    rank,
    ranks,
    host,
    hostname,
    pci,
    partition,
    model,
    platform,
    fabric,
    wiring,
    rails,
    backups,
    platform_name,
    platform_version,
    fabric_id,
    clique,
    rail,
    record,
    unknown
};

struct FieldInfo {
    Field parent;
    std::string_view key;
    const char* title;
    const char* expected;
};

constexpr const char* a_number = "a whole number from 0 to 4294967295";
constexpr const char* a_text = "a string of at most 255 bytes, without NUL";
constexpr std::uint32_t any_number = std::numeric_limits<std::uint32_t>::max();
static_assert(max_ranks == 16777216 && max_text_bytes == 255 && max_rails == 256 &&
              max_backup_cost == 255);

/// By Field.
constexpr std::array fields = std::to_array<FieldInfo>({
    {Field::rail, "id", "a rail's 'id'", "a whole number from 0 to 2147483647"},
    {Field::rail, "name", "a rail's 'name'", a_text},
    {Field::rail, "network", "a rail's 'network'", a_text},
    {Field::rail, "subnet", "a rail's 'subnet'", a_text},
    {Field::rail, "gbps", "a rail's 'gbps'", "a number from 0.001 to 1000000, or 0"},
    {Field::rail, "rate_gbps", "a rail's 'rate_gbps'", "a number from 0.001 to 1000000, or 0"},
    {Field::rail, "function", "a rail's 'function'", "a whole number from 0 to 255"},
    {Field::rail, "cost", "a backup's 'cost'", "a whole number from 0 to 255"},
    {Field::record, "format", "'format'", "a number from 1"},
    {Field::record, "kind", "'kind'", "\"offer\""},
    {Field::record, "rank", "'rank'", "a whole number from 0 to 16777215"},
    {Field::record, "ranks", "'ranks'", "a whole number from 1 to 16777216"},
    {Field::record, "host", "'host'", "a string of 1 to 255 bytes, without NUL"},
    {Field::record, "hostname", "'hostname'", a_text},
    {Field::record, "pci", "'pci'", "an address such as \"0000:53:00.0\", or null"},
    {Field::record, "partition", "'partition'", "a whole number from 0 to 2147483647"},
    {Field::record, "model", "'model'", a_text},
    {Field::record, "platform", "'platform'", "an object with 'name' and 'version'"},
    {Field::record, "fabric", "'fabric'", "an object with 'id' and 'clique'"},
    {Field::record, "wiring", "'wiring'",
     R"("unknown", "subnets", "routed", "isolated" or "isolated,routed")"},
    {Field::record, "rails", "'rails'", "an array of at most 256 rails"},
    {Field::record, "backups", "'backups'", "an array of at most 256 rails"},
    {Field::platform, "name", "the platform's 'name'", a_text},
    {Field::platform, "version", "the platform's 'version'", a_text},
    {Field::fabric, "id", "the fabric's 'id'", "a string of at most 32 hexadecimal digits"},
    {Field::fabric, "clique", "the fabric's 'clique'", a_number},
    {Field::rails, "", "a rail", "an object, an id or a name"},
    {Field::unknown, "", "a record", "a JSON object on a line of its own"},
});

constexpr std::size_t slot_of(Field field) noexcept { return static_cast<std::size_t>(field); }
static_assert(fields.size() == slot_of(Field::unknown));

Field find_field(Field parent, std::string_view key) noexcept {
    for (std::size_t at = 0; at < fields.size(); ++at) {
        if (fields[at].parent == parent && fields[at].key == key) return static_cast<Field>(at);
    }
    return Field::unknown;
}

enum class LineKind { record, offer };

/// Whether that kind of line has the field. If not, its key is passed over like any unknown one.
bool belongs_to(LineKind kind, Field field) noexcept {
    if (field == Field::unknown || fields[slot_of(field)].parent != Field::record) return true;
    if (field == Field::format || field == Field::wiring || field == Field::rails ||
        field == Field::backups)
        return true;
    return (field == Field::kind) == (kind == LineKind::offer);
}

const char* noun_of(LineKind kind) noexcept { return kind == LineKind::offer ? "offer" : "record"; }

/// Takes nlohmann-json's SAX events, which cost a fraction of a document for each line. It reads
/// on after a bad value, since a newer format explains any of them and may be stated last.
class RecordEvents {
public:
    RecordEvents(LineKind kind, Record& record, std::size_t length)
        : kind_(kind), record_(record), length_(length) {}

    bool null() {
        if (field_ == Field::rank || field_ == Field::host || field_ == Field::rail ||
            field_ == Field::record || field_ == Field::kind)
            refuse();
        return true;
    }
    bool boolean(bool /*value*/) { return refuse(); }
    bool binary(nlohmann::json::binary_t& /*value*/) { return refuse(); }
    bool number_integer(std::int64_t value) { return number(static_cast<double>(value)); }
    bool number_unsigned(std::uint64_t value) {
        if (field_ == Field::platform_version) return string(std::to_string(value));
        return number(static_cast<double>(value));
    }
    bool number_float(double value, const std::string& text) {
        return field_ == Field::platform_version ? string(text) : number(value);
    }

    bool string(const std::string& text) {
        if (text.size() > max_text_bytes || text.find('\0') != std::string::npos) return refuse();
        switch (field_) {
            case Field::host:
                return text.empty() ? refuse() : store(record_.host, text);
            case Field::kind:
                return lower(text) == "offer" || refuse();
            case Field::hostname:
                return store(record_.hostname, text);
            case Field::model:
                return store(record_.model, text);
            case Field::platform:
            case Field::platform_name:
                return store(record_.platform, lower(trim(text)));
            case Field::platform_version:
                return store(record_.platform_version, text);
            case Field::rail:
                return store(add_rail().name, text);
            case Field::rail_name:
                return store(list().back().name, text);
            case Field::network:
                return store(list().back().network, lower(trim(text)));
            case Field::subnet:
                return store(list().back().subnet, lower(trim(text)));
            case Field::pci:
                return (record_.pci = PciAddress::parse(text)) || refuse();
            case Field::wiring:
                return read_wiring(text);
            case Field::fabric_id: {
                const auto fabric = parse_fabric_id(text, record_.fabric.clique);
                return fabric ? store(record_.fabric, *fabric) : refuse();
            }
            default:
                return refuse();
        }
    }

    bool start_object(std::size_t /*size*/) {
        if (field_ == Field::rail) add_rail();
        return enter(field_ == Field::record || field_ == Field::platform ||
                     field_ == Field::fabric || field_ == Field::rail);
    }
    bool start_array(std::size_t /*size*/) {
        if (field_ != Field::rails && field_ != Field::backups) return enter(false);
        list_ = field_;
        field_ = Field::rails;  // The items of both lists are read alike.
        return enter(true);
    }
    bool end_object() { return leave(); }
    bool end_array() { return leave(); }

    bool key(const std::string& name) {
        if (skipped_ > 0) return true;
        field_ = find_field(parent_, name);
        // Otherwise "Fabric" would pass for a key of a later version, and be dropped in silence.
        if (field_ == Field::unknown) field_ = find_field(parent_, lower(trim(name)));
        if (!belongs_to(kind_, field_)) field_ = Field::unknown;
        if (field_ == Field::unknown) return true;
        if (seen_[slot_of(field_)] && complaint_.empty())
            complaint_ = fmt::format("{} is given twice", fields[slot_of(field_)].title);
        seen_.set(slot_of(field_));
        return true;
    }

    [[nodiscard]] bool parse_error(std::size_t position, const std::string& /*token*/,
                                   const nlohmann::json::exception& /*error*/) const {
        // Such as the first line of a JSON array, which is not cut but no record at all.
        if (parent_ == Field::unknown && !complaint_.empty()) throw Error(EINVAL, "{}", complaint_);
        if (position > length_) {
            throw Error(EINVAL, "the {} is cut short; each must be whole, on one line",
                        noun_of(kind_));
        }
        throw Error(EINVAL, "bad JSON at column {}; a line holds one {}, in UTF-8", position,
                    noun_of(kind_));
    }

    void check() const {
        const unsigned newest = kind_ == LineKind::offer ? offer_format : record_format;
        if (format_ >= newest + 1) {
            throw Error(ENOSYS, "the {} has format {}, but this version of fabtopo reads {}",
                        noun_of(kind_), format_, newest);
        }
        if (!complaint_.empty()) throw Error(EINVAL, "{}", complaint_);
        for (const Field field : kind_ == LineKind::offer
                                     ? std::array{Field::kind, Field::format, Field::rails}
                                     : std::array{Field::rank, Field::host, Field::pci}) {
            if (!seen_[slot_of(field)])
                throw Error(EINVAL, "{} is missing", fields[slot_of(field)].title);
        }
        check_nics();
    }

private:
    void check_nics() const {
        if (record_.rails.size() + record_.backups.size() > max_rails)
            throw Error(EINVAL, "there are more than {} rails and backups", max_rails);
        std::array<std::uint32_t, max_rails> ids{};
        auto* end = ids.begin();
        for (const auto* const rails : {&record_.rails, &record_.backups}) {
            for (const Record::Rail& rail : *rails) {
                if (!rail.id && kind_ == LineKind::offer)
                    throw Error(EINVAL, "a rail's 'id' is missing");
                if (!rail.id) continue;
                if (std::find(ids.begin(), end, *rail.id) != end)
                    throw Error(EINVAL, "rail {} is given twice", *rail.id);
                *end++ = *rail.id;
            }
        }
    }

    bool read_wiring(const std::string& text) {
        try {
            return store(record_.wiring, StatedWiring{true, parse_wiring(text)});
        } catch (const Error&) {
            return refuse();
        }
    }

    template <typename Target, typename Value>
    static bool store(Target& target, Value&& value) {
        target = std::forward<Value>(value);
        return true;
    }

    /// Returns true, as every event does that lets the parser go on.
    bool refuse(Field field) {
        if (field != Field::unknown && complaint_.empty()) {
            const FieldInfo& info = fields[slot_of(field)];
            const bool is_offer = field == Field::record && kind_ == LineKind::offer;
            complaint_ =
                fmt::format("{} must be {}", is_offer ? "an offer" : info.title, info.expected);
        }
        return true;
    }
    bool refuse() { return refuse(field_); }

    template <typename Number = std::uint32_t, typename Target>
    bool whole(Target& target, double value, std::uint32_t least, std::uint32_t most) {
        if (value < least || value > most || value != std::floor(value)) return refuse();
        return store(target, static_cast<Number>(value));
    }

    bool number(double value) {
        switch (field_) {
            case Field::format:
                return value >= 1 ? store(format_, value) : refuse();
            case Field::rank:
                return whole(record_.rank, value, 0, max_ranks - 1);
            case Field::ranks:
                return whole(record_.ranks, value, 1, max_ranks);
            case Field::partition:
                return whole(record_.partition, value, 0, any_number / 2);
            case Field::clique:
                return whole(record_.fabric.clique, value, 0, any_number);
            case Field::rail:
                return whole(add_rail().id, value, 0, any_number / 2);
            case Field::rail_id:
                return whole(list().back().id, value, 0, any_number / 2);
            case Field::function:
                return whole<std::uint8_t>(list().back().function, value, 0, UINT8_MAX);
            case Field::cost:
                return whole(list().back().cost, value, 0, max_backup_cost);
            case Field::rate:
                return (list().back().rate = Bandwidth::reported_gbps(value)) || value == 0 ||
                       refuse();
            case Field::gbps:
                return (list().back().bandwidth = Bandwidth::reported_gbps(value)) || value == 0 ||
                       refuse();
            default:
                return refuse();
        }
    }

    std::vector<Record::Rail>& list() {
        return list_ == Field::backups ? record_.backups : record_.rails;
    }

    Record::Rail& add_rail() {
        for (std::size_t at = 0; fields[at].parent == Field::rail; ++at) seen_.reset(at);
        if (list().size() < max_rails) return list().emplace_back();
        refuse(list_);
        return list().back();
    }

    bool enter(bool expected) {
        if (expected) {
            parent_ = field_;
        } else {
            refuse();
            ++skipped_;
        }
        return await_value();
    }

    bool leave() {
        if (skipped_ > 0) {
            --skipped_;
        } else {
            parent_ = fields[slot_of(parent_)].parent;
        }
        return await_value();
    }

    /// Only the items of the rails have no key to announce them.
    bool await_value() {
        field_ = skipped_ == 0 && parent_ == Field::rails ? Field::rail : Field::unknown;
        return true;
    }

    LineKind kind_;
    Record& record_;
    std::size_t length_;
    Field parent_ = Field::unknown;
    Field field_ = Field::record;
    Field list_ = Field::rails;  ///< The list that is being read.
    std::size_t skipped_ = 0;    ///< The depth inside a value that is not read.
    std::bitset<fields.size()> seen_;
    double format_ = 1;
    std::string complaint_;
};

void clear_keeping_storage(Record& record) {
    for (std::string* text : {&record.host, &record.hostname, &record.platform,
                              &record.platform_version, &record.model})
        text->clear();
    record.ranks.reset();
    record.pci.reset();
    record.partition = 0;
    record.fabric = {};
    record.wiring = {};
    record.rails.clear();
    record.backups.clear();
}

void parse_line(LineKind kind, std::string_view line, Record& record) {
    if (line.size() > max_record_bytes) {
        throw Error(EMSGSIZE, "longer than {}'s limit of {} bytes",
                    kind == LineKind::offer ? "an offer" : "a record", max_record_bytes);
    }
    // nlohmann-json would take it for the end of the line.
    if (line.find('\0') != std::string_view::npos) {
        throw Error(EINVAL, "there is a NUL byte; {}s are text in UTF-8, not UTF-16",
                    noun_of(kind));
    }
    clear_keeping_storage(record);
    RecordEvents events(kind, record, line.size());
    nlohmann::json::sax_parse(line.begin(), line.end(), &events);
    events.check();
}

}  // namespace

void parse_record(std::string_view line, Record& record) {
    parse_line(LineKind::record, line, record);
}

RailOffer parse_offer(std::string_view line) {
    Record record;
    parse_line(LineKind::offer, line, record);
    return {std::move(record.rails), std::move(record.backups), record.wiring};
}

}  // namespace ft::cluster

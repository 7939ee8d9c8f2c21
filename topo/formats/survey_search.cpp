#include "topo/formats/survey_search.hpp"

#include <algorithm>
#include <cstring>
#include <optional>
#include <utility>

#include "topo/base/error.hpp"
#include "topo/base/packed.hpp"
#include "topo/base/text.hpp"
#include "topo/formats/json_document.hpp"
#include "topo/formats/survey_file.hpp"

namespace ft::stored {
namespace {

constexpr std::size_t small_block = std::size_t{1} << 13U;
constexpr std::size_t large_block = std::size_t{1} << 16U;

/// The lines of a file from some offset on.
class Lines {
public:
    Lines(const ReadAt& read_at, std::uint64_t offset, std::size_t block)
        : read_at_(read_at), offset_(offset), block_(block) {}

    /// It is trimmed, and valid until the next call.
    std::optional<std::string_view> next() {
        std::size_t end = buffer_.find('\n', used_);
        while (end == std::string::npos) {
            buffer_.erase(0, std::exchange(used_, 0));
            check_survey_line_length(buffer_);
            const std::size_t old = buffer_.size();
            buffer_ += read_at_(offset_ + old, block_);
            if (buffer_.empty()) return std::nullopt;
            if (buffer_.size() == old) buffer_ += '\n';
            end = buffer_.find('\n', old);
        }
        const std::size_t start = std::exchange(used_, end + 1);
        offset_ += used_ - start;
        return trim(std::string_view(buffer_).substr(start, end - start));
    }

    /// Where the next line starts.
    [[nodiscard]] std::uint64_t offset() const { return offset_; }

private:
    const ReadAt& read_at_;
    std::uint64_t offset_;
    std::size_t block_;
    std::string buffer_;
    std::size_t used_ = 0;
};

/// The string after the next `quoted_key` in `rest`, which moves on. Escapes stay as they are.
std::optional<std::string_view> next_string(std::string_view& rest, std::string_view quoted_key) {
    // Several times as fast as find(), which stops at every quote.
    while (const void* const found =
               memmem(rest.data(), rest.size(), quoted_key.data(), quoted_key.size())) {
        rest.remove_prefix(static_cast<std::size_t>(static_cast<const char*>(found) - rest.data()) +
                           quoted_key.size());
        const std::size_t start = rest.find_first_not_of(": \t");
        if (start == std::string_view::npos || start == 0 || rest[start] != '"') continue;
        return rest.substr(start + 1, rest.find('"', start + 1) - start - 1);
    }
    return std::nullopt;
}

std::string_view host_name_in(std::string_view line) {
    return next_string(line, R"("host")").value_or("");
}

/// How well a line fits a host. The default is not at all.
struct Fit {
    std::size_t addresses = 0;
    bool has_name = false;

    auto operator<=>(const Fit&) const = default;
};

class HostSearch {
public:
    HostSearch(const ReadAt& read_at, HostKey key) : read_at_(read_at), key_(std::move(key)) {
        std::erase(key_.addresses, "");
        std::ranges::sort(key_.addresses);
        const std::string line = write_surveyed_host({key_.name});
        key_.name = host_name_in(line);  // as a file spells it
    }

    /// The writer sorts the lines by name, so a host that has its name and its NICs reads only a
    /// few blocks. Nothing means that all lines must be looked at.
    [[nodiscard]] std::optional<SurveyedHost> bisect(std::uint64_t low, std::uint64_t high) const {
        while (low < high) {
            const std::uint64_t middle = low + (high - low) / 2;
            Lines lines(read_at_, middle - 1, small_block);
            lines.next();
            const std::string_view line = lines.next().value_or("");
            if (const Fit fit = fit_of(line); fit.has_name) {
                if (2 * fit.addresses <= key_.addresses.size()) break;
                return about("the line of " + key_.name, [&] { return read_surveyed_host(line); });
            }
            if (!line.empty() && host_name_in(line) < key_.name) {
                low = lines.offset();
            } else {
                high = middle;
            }
        }
        return std::nullopt;
    }

    /// `lines` stands after the heading, which is line `number`.
    [[nodiscard]] std::optional<SurveyedHost> scan(Lines& lines, std::size_t number,
                                                   std::optional<std::size_t> expected) const {
        Fit best;
        std::string best_line;
        std::size_t best_number = 0;
        std::size_t hosts = 0;
        while (const auto line = lines.next()) {
            ++number;
            if (line->empty()) continue;
            if (!line->starts_with('{') || !line->ends_with('}'))
                throw Error(EINVAL, "line {}: the JSON is cut short or damaged", number);
            ++hosts;
            if (const Fit fit = fit_of(*line); fit > best) {
                best = fit;
                best_line = *line;
                best_number = number;
            } else if (fit == best && *line != best_line) {
                best_line.clear();
            }
        }
        if (hosts != expected.value_or(hosts)) {
            throw Error(EINVAL,
                        "its heading says {}, and {} after it; if the file was edited "
                        "and is not cut short, correct \"hosts\" in the heading",
                        counted(*expected, "host"),
                        counted(hosts, "line") + (hosts == 1 ? " comes" : " come"));
        }
        if (best_line.empty()) return std::nullopt;
        return about(fmt::format("line {}", best_number),
                     [&] { return read_surveyed_host(best_line); });
    }

private:
    /// Under another name, half of the addresses must fit: a card may have moved between hosts.
    [[nodiscard]] Fit fit_of(std::string_view line) const {
        Fit fit{0, !key_.name.empty() && host_name_in(line) == key_.name};
        std::size_t listed = 0;
        while (const auto address = next_string(line, R"("address")")) {
            ++listed;
            fit.addresses += std::ranges::binary_search(key_.addresses, *address) ? 1U : 0U;
        }
        return fit.has_name || 2 * fit.addresses >= std::min(listed, key_.addresses.size()) ? fit
                                                                                            : Fit();
    }

    const ReadAt& read_at_;
    HostKey key_;
};

}  // namespace
}  // namespace ft::stored

namespace ft {

Survey find_in_survey(const ReadAt& read_at, std::uint64_t size, const HostKey& key) {
    if (size > max_survey_bytes)
        throw Error(EMSGSIZE, "larger than the limit of {} GiB", max_survey_bytes >> 30U);
    const std::string start = read_at(0, stored::small_block);
    refuse_if_packed(start);
    if (is_utf16_json(start)) throw Error(EINVAL, "the survey is in UTF-16; save it as UTF-8");

    stored::Lines lines(read_at, 0, stored::large_block);
    std::size_t number = 0;
    std::optional<std::string_view> first;
    do {
        first = lines.next();
        ++number;
    } while (first && first->empty());
    if (!first) throw Error(EINVAL, "the file is empty");
    SurveyHeading heading =
        about(fmt::format("line {}", number), [&] { return read_survey_heading(*first); });

    const stored::HostSearch search(read_at, key);
    // A small file is read whole, which also shows whether it is complete.
    constexpr std::uint64_t small_file = std::uint64_t{1} << 18U;
    if (size > small_file && key.name.empty() && key.addresses.empty()) return heading.survey;
    auto host = size > small_file ? search.bisect(lines.offset(), size) : std::nullopt;
    if (!host) host = search.scan(lines, number, heading.host_count);
    if (host) heading.survey.hosts.push_back(std::move(*host));
    return std::move(heading.survey);
}

Survey find_in_survey(std::string_view bytes, const HostKey& key) {
    const auto read_at = [&](std::uint64_t offset, std::size_t count) {
        return std::string(bytes.substr(std::min<std::uint64_t>(offset, bytes.size()), count));
    };
    return find_in_survey(read_at, bytes.size(), key);
}

}  // namespace ft

#include "topo/formats/smi_matrix.hpp"

#include <algorithm>
#include <array>
#include <map>
#include <utility>

#include "topo/base/error.hpp"
#include "topo/base/index_set.hpp"
#include "topo/base/text.hpp"
#include "topo/formats/smi_legend.hpp"
#include "topo/formats/smi_words.hpp"

namespace ft::smi {
namespace {

constexpr std::size_t max_matrices = 1024;
constexpr const char* save_it = "Save it with `nvidia-smi topo -m > FILE`";

bool is_gpu_label(std::string_view word) { return is_numbered(word, "gpu"); }

/// Whether the line has the start of a matrix's first row.
bool has_first_row(Words words) {
    const auto label = std::ranges::find(words, "gpu0", lower);
    return words.end() - label > 2 && lower(label[1]) == "x" && parse_cell(label[2]);
}

/// The words that stand before a matrix's first row, such as a log's prefix, and its header.
struct MatrixStart {
    Words prefix;
    Words header;
};

/// Nothing unless `row` is the first row under the line `above`. That of `topo -p2p` has other
/// words.
std::optional<MatrixStart> matrix_start(Words above, Words row) {
    const auto label = std::ranges::adjacent_find(row, [](const auto& word, const auto& next) {
        return is_gpu_label(word) && lower(next) == "x";
    });
    if (label == row.end()) return std::nullopt;
    constexpr std::array<std::string_view, 6> other_words{"OK", "NS", "CNS", "GNS", "TNS", "="};
    if (label + 2 != row.end() && std::ranges::find(other_words, label[2]) != other_words.end())
        return std::nullopt;
    const Words prefix(row.begin(), label);
    // A host's name in the prefix, such as gpu01, looks like a label, and is passed over.
    auto first = std::ranges::find_if(above, is_gpu_label);
    for (const std::string& word : prefix) {
        if (is_gpu_label(word) && first != above.end())
            first = std::find_if(first + 1, above.end(), is_gpu_label);
    }
    if (first == above.end() || *first != *label) return std::nullopt;
    return MatrixStart{prefix, {first, above.end()}};
}

/// Reads the lines from a header to the next one.
class MatrixParser {
public:
    MatrixParser(const MatrixStart& start, std::size_t line)
        : prefix_(start.prefix.begin(), start.prefix.end()), matrix_{.line = line} {
        std::string affinities;  // the rest of the header, without blanks
        for (const std::string& label : start.header) {
            const std::string word = lower(label);
            if (!affinities.empty() || word.starts_with("cpu")) {
                affinities += word;
            } else if (word.ends_with("cpu")) {
                add_column(label.substr(0, word.size() - 3));
                affinities = "cpu";
            } else {
                add_column(label);
            }
        }
        for (const char* const title : {"cpuaffinity", "numaaffinity", "numaid"})
            affinity_columns_ += affinities.find(title) != std::string::npos ? 1U : 0U;
        if (affinity_columns_ == 0) {
            matrix_.warnings.emplace_back(
                "the matrix's header does not end in \"CPU Affinity\", so its last columns may "
                "have been cut off");
        }
    }

    /// `written` is the line as it stands, and `words` the same with its cells parted.
    void take(Words written, Words words) {
        nic_legend_.take(written);
        for (std::size_t at = 0; at < words.size(); ++at) {
            if (at < prefix_.size() && words[at] == prefix_[at] && is_gpu_label(words[at]))
                continue;
            const std::string word = lower(words[at]);
            if (word == "legend:") in_legend_ = true;
            if (word == "nv#") explains_nvlinks_ = true;
            if (at + 1 == words.size()) return;
            if (Device* const device = in_legend_ ? nullptr : device_labelled(word)) {
                // Prose may mention a device.
                if (device->cells.empty() && parse_cell(words[at + 1]))
                    read_row(*device, words.subspan(at + 1));
                return;
            }
        }
    }

    Matrix finish() && {
        warn_of_lost_rows();
        for (Device& device : matrix_.devices) {
            if (device.is_gpu && device.cells.empty()) {
                throw Error(
                    EINVAL,
                    "nvidia-smi's matrix has a column for {:.60} but no row that can be read",
                    device.label);
            }
            device.cells.resize(matrix_.devices.size());
        }
        nic_legend_.apply(matrix_);
        if (!short_rows_.empty()) {
            matrix_.warnings.push_back(
                fmt::format("the affinities of {} were cut or ran together, so they are left out",
                            in_words(short_rows_)));
        }
        matrix_.shows_nvlinks = has_nvlinks_ || explains_nvlinks_ || !in_legend_;
        return std::move(matrix_);
    }

private:
    /// People often leave out all the NICs' rows, but seldom some.
    void warn_of_lost_rows() {
        const auto& devices = matrix_.devices;
        const auto lost =
            std::ranges::find_if(devices, [](auto& one) { return one.cells.empty(); });
        const auto is_nics_row = [](const Device& one) {
            return !one.is_gpu && !one.cells.empty();
        };
        if (lost == devices.end() || std::ranges::none_of(devices, is_nics_row)) return;
        matrix_.warnings.push_back(fmt::format(
            "the row of {:.60} is missing or damaged, so its paths to other NICs may be wrong",
            printable(lost->label)));
    }

    void add_column(const std::string& label) {
        const bool is_gpu = is_gpu_label(label);
        if (matrix_.devices.size() == max_columns)
            throw Error(EINVAL, "nvidia-smi's matrix has more than {} columns", max_columns);
        if (device_labelled(lower(label)) != nullptr)
            throw Error(EINVAL, "nvidia-smi's matrix has two columns for {:.60}", label);
        if (is_gpu && !matrix_.devices.empty() && !matrix_.devices.back().is_gpu)
            throw Error(EINVAL, "nvidia-smi's matrix has {} after a NIC's column", label);
        columns_.emplace(lower(label), matrix_.devices.size());
        matrix_.devices.push_back(
            {label, is_gpu, is_gpu || is_numbered(label, "nic") ? "" : label});
    }

    Device* device_labelled(const std::string& lowered) {
        const auto found = columns_.find(lowered);
        return found == columns_.end() ? nullptr : &matrix_.devices[found->second];
    }

    void read_row(Device& device, Words words) {
        const std::size_t count = matrix_.devices.size();
        for (std::size_t at = 0; at < count; ++at) {
            const Device& column = matrix_.devices[at];
            if (at == words.size()) {
                throw Error(EINVAL,
                            "the row of {:.60} ends after {} of {} columns; it was cut or wrapped. "
                            "{}",
                            device.label, at, count, save_it);
            }
            const auto cell = parse_cell(words[at]);
            const bool is_self = cell && !cell->path && cell->nvlinks == 0;
            if (!cell || is_self != (&column == &device)) {
                throw Error(EINVAL, "the row of {:.60} has '{:.60}' under {:.60}, and not {}. {}",
                            device.label, printable(words[at]), column.label,
                            &column == &device ? "X" : "NV#, PIX, PXB, PHB, NODE or SYS", save_it);
            }
            has_nvlinks_ = has_nvlinks_ || cell->nvlinks > 0;
            device.cells.push_back(*cell);
        }
        if (words.size() > count && parse_cell(words[count])) {
            throw Error(EINVAL,
                        "the row of {:.60} has more cells than the header's {} columns; the header "
                        "was cut, or its names ran together. {}",
                        device.label, count, save_it);
        }
        if (device.is_gpu) read_affinities(device, words.subspan(count));
    }

    /// The columns are "CPU Affinity", "NUMA Affinity" and "GPU NUMA ID", or the first of these.
    void read_affinities(Device& gpu, Words words) {
        std::vector<std::string> values(words.begin(), words.end());
        // The header is the longest line, and so the first to be cut.
        const auto is_affinity = [](const std::string& value) {
            return lower(value) == "n/a" || IndexSet::parse(value);
        };
        const bool fills_all = values.size() == 3 && std::ranges::all_of(values, is_affinity);
        if (!fills_all) values.resize(std::min(values.size(), affinity_columns_));
        if (values.size() < affinity_columns_) {
            // In a container the CPUs' cell is blank if the container has none of them.
            const bool lacks_only_cpus =
                values.size() + 1 == affinity_columns_ &&
                (values.empty() || values[0].find_first_of("-,") == std::string::npos);
            if (!lacks_only_cpus) {
                if (values.size() != 1 || lower(values[0]) != "n/a")
                    short_rows_.push_back(gpu.label);
                return;
            }
            values.insert(values.begin(), "");
        }
        values.resize(2);
        for (std::string& value : values) {
            const auto list = IndexSet::parse(value);
            if (!list && !value.empty() && lower(value) != "n/a") {
                throw Error(EINVAL, "the row of {} has the affinity '{:.60}', which is no list",
                            gpu.label, printable(value));
            }
            value = list ? list->text() : "";
        }
        gpu.cpus = values[0];
        gpu.numa_nodes = values[1];
    }

    std::vector<std::string> prefix_;
    Matrix matrix_;
    std::map<std::string, std::size_t> columns_;  // by label, in lower case
    std::size_t affinity_columns_ = 0;
    NicLegend nic_legend_;
    std::vector<std::string> short_rows_;  // the GPUs that lack some affinities
    bool in_legend_ = false;
    bool has_nvlinks_ = false;
    bool explains_nvlinks_ = false;
};

}  // namespace

std::vector<Matrix> find_matrices(std::string_view text) {
    std::vector<Matrix> found;
    std::optional<MatrixParser> parser;
    std::vector<std::string> previous;
    std::optional<std::size_t> headless_row;
    PastedLines lines(text);
    while (const auto line = lines.next()) {
        if (!parser && lower(*line).find("gpu") == std::string::npos) continue;
        const std::vector<std::string> written = pasted_words(*line);
        const auto is_rule = [](const std::string& word) {
            return word.find_first_not_of("-:=+") == std::string::npos;
        };
        if (std::ranges::all_of(written, is_rule)) continue;
        std::vector<std::string> words = parted(written);
        about(fmt::format("line {}", lines.number()), [&] {
            if (const auto start = matrix_start(previous, words)) {
                if (parser) found.push_back(std::move(*parser).finish());
                if (found.size() == max_matrices)
                    throw Error(EINVAL, "there are more than {} matrices", max_matrices);
                parser.emplace(*start, lines.number());
            } else if (!headless_row && has_first_row(words)) {
                headless_row = lines.number();
            }
            if (parser) parser->take(written, words);
        });
        previous = std::move(words);
    }
    if (parser) found.push_back(std::move(*parser).finish());
    if (!headless_row) return found;
    for (Matrix& matrix : found) {
        matrix.warnings.push_back(fmt::format(
            "line {} starts another matrix, which is passed over since its header is missing or "
            "wrapped",
            *headless_row));
    }
    return found;
}

}  // namespace ft::smi

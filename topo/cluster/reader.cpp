#include "topo/cluster/reader.hpp"

#include <cstdio>
#include <memory>
#include <utility>

#include "topo/base/error.hpp"
#include "topo/base/file.hpp"
#include "topo/base/text.hpp"

namespace ft::cluster {
namespace {

/// Takes the text in pieces that may end anywhere.
class LineReader {
public:
    void feed(std::string_view piece) {
        for (std::size_t end = 0; (end = piece.find('\n')) != std::string_view::npos;) {
            const std::string_view line = piece.substr(0, end);
            take(pending_.empty() ? line : std::string_view(pending_.append(line)));
            pending_.clear();
            piece.remove_prefix(end + 1);
        }
        pending_.append(piece.substr(0, longest_line + 1));
        if (pending_.size() > longest_line) take(pending_);
    }

    Cluster finish() && {
        take(pending_);
        return Cluster(std::move(builder_).finish());
    }

private:
    static constexpr std::size_t longest_line = 2 * max_record_bytes;

    void take(std::string_view line) {
        ++line_;
        // Files that were joined have a mark at each seam.
        constexpr std::string_view byte_order_mark = "\xef\xbb\xbf";
        if (line.size() <= longest_line) {
            if (line.starts_with(byte_order_mark)) line.remove_prefix(byte_order_mark.size());
            if (line.ends_with('\r')) line.remove_suffix(1);
            if (trim(line).empty()) return;
        }
        try {
            parse_record(line, record_);
            builder_.add(record_, line_);
        } catch (const Error& error) {
            throw Error(error.code(), "line {}: {}", line_, error.what());
        }
    }

    Roster::Builder builder_;
    Record record_;
    std::string pending_;
    std::size_t line_ = 0;
};

Cluster read_stream(std::FILE* file) {
    LineReader reader;
    std::string block(std::size_t{1} << 16U, '\0');
    while (std::feof(file) == 0) {
        const std::size_t count = std::fread(block.data(), 1, block.size(), file);
        if (const int code = errno; std::ferror(file) != 0)
            throw Error(code, "{}", error_text(code));
        reader.feed({block.data(), count});
    }
    return std::move(reader).finish();
}

}  // namespace

Cluster parse_cluster(std::string_view text) {
    LineReader reader;
    reader.feed(text);
    return std::move(reader).finish();
}

Cluster read_cluster(const std::string& path) {
    if (path == "-") return about("standard input", [] { return read_stream(stdin); });
    return about(path, [&] {
        const auto close = [](std::FILE* file) { static_cast<void>(std::fclose(file)); };
        const std::unique_ptr<std::FILE, decltype(close)> file(std::fopen(path.c_str(), "rbe"));
        if (const int code = errno; !file) throw Error(code, "{}", error_text(code));
        return read_stream(file.get());
    });
}

}  // namespace ft::cluster

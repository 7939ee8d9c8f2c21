// The bytes that a stripe has yet to deliver.
#pragma once

#include <algorithm>
#include <cstdint>
#include <deque>
#include <vector>

#include "core/transfer/pace.hpp"

namespace ft {

/// Bytes of one transfer. Transfers are numbered in the order in which they were added.
struct Bytes {
    std::uint64_t transfer = 0;
    std::uint64_t offset = 0;
    std::uint64_t length = 0;
};

/// Only add() and make_room() allocate.
class Backlog {
public:
    struct Transfer {
        void* context;
        Bytes unsent;
        std::uint64_t unconfirmed_bytes;
        bool is_small;           ///< It has too few pieces to show each pair's rate.
        std::size_t strays = 0;  ///< Its pieces that were given up, and may still land.
    };

    void add(void* context, std::uint64_t offset, std::uint64_t length) {
        transfers_.push_back({context,
                              {first_ + transfers_.size(), offset, length},
                              length,
                              length < 4 * Pace::least_piece});
        waiting_bytes_ += length;
    }

    /// For so many pieces under way at once.
    void make_room(std::size_t pieces) {
        returned_.reserve(2 * pieces);
        most_splits_ = pieces;
    }

    [[nodiscard]] bool empty() const noexcept { return transfers_.empty(); }
    /// Those that no pair has now.
    [[nodiscard]] std::uint64_t waiting_bytes() const noexcept { return waiting_bytes_; }
    [[nodiscard]] std::uint64_t oldest() const noexcept { return first_; }
    Transfer& operator[](std::uint64_t number) noexcept { return transfers_[number - first_]; }

    void drop_oldest() noexcept {
        transfers_.pop_front();
        next_unsent_ = std::max(next_unsent_, ++first_);
    }

    /// The bytes that take() cuts from. Some must be waiting.
    Bytes& next() noexcept {
        if (!returned_.empty()) return returned_.back();
        while ((*this)[next_unsent_].unsent.length == 0) ++next_unsent_;
        return (*this)[next_unsent_].unsent;
    }

    /// Up to `length` bytes. It takes more only where the list of returned bytes might overflow.
    Bytes take(std::uint64_t length) noexcept {
        Bytes& rest = next();
        if (returned_.size() >= most_splits_) length = rest.length;
        const Bytes piece{rest.transfer, rest.offset, std::min(length, rest.length)};
        rest.offset += piece.length;
        rest.length -= piece.length;
        waiting_bytes_ -= piece.length;
        if (rest.length == 0 && !returned_.empty()) returned_.pop_back();
        return piece;
    }

    void put_back(const Bytes& piece) noexcept {
        waiting_bytes_ += piece.length;
        Bytes& rest = returned_.empty() ? (*this)[piece.transfer].unsent : returned_.back();
        // take() may give out returned bytes uncut, so they stay within the size of a piece.
        const bool fits = returned_.empty() || piece.length + rest.length <= Pace::most_piece;
        if (fits && rest.transfer == piece.transfer && rest.offset == piece.offset + piece.length) {
            rest = {piece.transfer, piece.offset, piece.length + rest.length};
            next_unsent_ = std::min(next_unsent_, piece.transfer);
        } else {
            returned_.push_back(piece);
        }
    }

private:
    std::deque<Transfer> transfers_;
    std::uint64_t first_ = 0;
    std::uint64_t next_unsent_ = 0;
    std::vector<Bytes> returned_;
    std::size_t most_splits_ = 0;
    std::uint64_t waiting_bytes_ = 0;
};

}  // namespace ft

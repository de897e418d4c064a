#include "daemon/broker/routing/topic_log.hpp"

#include <algorithm>

namespace notifyd::routing {
namespace {

/// Space is given back an extent at a time.
constexpr std::size_t max_extent_bytes = 1 << 20;
/// A log keeps this many records' memory between bursts.
constexpr std::size_t kept_records = 4096;

} // namespace

std::span<char> ReadArena::allocate(std::size_t bytes) {
    if (used_ == chunks_.size()) {
        chunks_.emplace_back();
    }
    Buffer& chunk = chunks_[used_++];
    chunk.clear();
    bytes_ += bytes;
    return {chunk.extend(bytes), bytes};
}

TopicLog::Entry TopicLog::read_spilled(Cursor at, const SpillFile& file, ReadArena& arena,
                                       std::size_t read_ahead_bytes) {
    Entry entry{};
    const std::uint64_t start = at.spilled_offset();
    std::memcpy(&entry.record, spilled_bytes(start, sizeof(Record), file, arena, read_ahead_bytes).data(),
                sizeof(Record));
    entry.frames =
        spilled_bytes(start + sizeof(Record), entry.record.bytes, file, arena, read_ahead_bytes).data();
    return entry;
}

std::string_view TopicLog::spilled_bytes(std::uint64_t start, std::size_t bytes, const SpillFile& file,
                                         ReadArena& arena, std::size_t read_ahead_bytes) {
    Spilled& spilled = *spilled_;
    const std::uint64_t unwritten_start = ring_begin_.spilled_offset() - spilled.unwritten.size();
    if (start >= unwritten_start) {
        return spilled.unwritten.view().substr(start - unwritten_start, bytes);
    }
    if (spilled.window_pass != arena.pass() || start < spilled.window_start ||
        start + bytes > spilled.window_start + spilled.window.size()) {
        const Extent& extent =
            *std::prev(std::ranges::upper_bound(spilled.extents, start, {}, &Extent::start));
        const std::size_t skipped = start - extent.start;
        const std::span<char> window =
            arena.allocate(std::min(extent.bytes - skipped, std::max(bytes, read_ahead_bytes)));
        file.load(extent.file_offset + skipped, window);
        spilled.window = {window.data(), window.size()};
        spilled.window_start = start;
        spilled.window_pass = arena.pass();
    }
    return spilled.window.substr(start - spilled.window_start, bytes);
}

std::uint64_t TopicLog::ring_bytes_before(Position limit) const {
    std::uint64_t total = 0;
    for (const Record& record : in_ring()) {
        if (record.position >= limit) {
            break;
        }
        total += sizeof record + record.bytes;
    }
    return total;
}

void TopicLog::spill(Position limit, const queue::Queue& queue, SpillFile& file, Buffer& staging) {
    while (!in_ring().empty() && in_ring().front().position < limit) {
        if (!spilled_) {
            spilled_ = std::make_unique<Spilled>();
        }
        Buffer& unwritten = spilled_->unwritten;
        staging.clear();
        staging.append(unwritten.view());
        Cursor copied = ring_begin_;
        for (const Record& record : in_ring()) {
            if (record.position >= limit || staging.size() >= max_extent_bytes) {
                break;
            }
            staging.append({reinterpret_cast<const char*>(&record), sizeof record});
            staging.append({queue.bytes_at(record.position), record.bytes});
            copied = copied.after(record);
        }
        if (staging.size() < SpillFile::block_bytes) {
            unwritten.append(staging.view().substr(unwritten.size()));
        } else {
            const std::uint64_t file_offset = file.store(staging.view());
            spilled_->extents.push_back(
                {copied.spilled_offset() - staging.size(), file_offset, staging.size()});
            unwritten = {};
        }
        drop_from_ring(copied);
    }
}

void TopicLog::trim(Cursor oldest, SpillFile& file) {
    begin_bytes_ = oldest.bytes;
    if (spilled_) {
        auto& extents = spilled_->extents;
        while (!extents.empty() && extents.front().start + extents.front().bytes <= oldest.spilled_offset()) {
            file.discard(extents.front().file_offset, extents.front().bytes);
            extents.pop_front();
        }
    }
    if (oldest >= ring_begin_) {
        spilled_.reset();
        drop_from_ring(oldest);
    }
}

void TopicLog::drop_from_ring(Cursor new_begin) {
    ring_front_ += new_begin.records - ring_begin_.records;
    ring_begin_ = new_begin;
    if (2 * ring_front_ >= ring_.size()) {
        ring_.erase(ring_.begin(),
                    ring_.begin() + static_cast<std::ptrdiff_t>(std::exchange(ring_front_, 0)));
        if (ring_.capacity() > std::max(kept_records, 8 * ring_.size())) {
            ring_.shrink_to_fit();
        }
    }
}

} // namespace notifyd::routing

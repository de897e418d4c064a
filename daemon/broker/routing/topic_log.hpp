#pragma once

#include "daemon/broker/routing/spill_file.hpp"
#include "libcore/base/buffer.hpp"
#include "libcore/queue/queue.hpp"

#include <deque>
#include <memory>

namespace notifyd::routing {

using queue::Position;

/// Where one run's frames are, or were, in the queue. Once spilled, the frames follow this record.
struct Record {
    Position position; ///< Of the first frame.
    std::uint32_t bytes;
    std::uint32_t following_bytes;
    std::uint32_t header_bytes;
    std::uint32_t notifications;

    static Record of(const queue::Run& run) {
        return {run.body_position(), run.header.body_bytes, run.header.following_bytes,
                static_cast<std::uint32_t>(run.body_position().since(run.position)),
                run.header.notifications};
    }
    Position run_position() const { return position.before(header_bytes); }
    Position end() const { return position.after(bytes); }
    Position append_end() const { return end().after(following_bytes); }
};

/// A place between two records of a log, as the records and frame bytes before it. Spilling does not
/// change it, so nobody's cursor needs to be told.
struct Cursor {
    std::uint64_t records = 0;
    std::uint64_t bytes = 0;

    Cursor after(const Record& record) const { return {records + 1, bytes + record.bytes}; }
    std::uint64_t spilled_offset() const { return bytes + records * sizeof(Record); }
    friend auto operator<=>(Cursor, Cursor) = default;
};

/// Memory for what one pass of delivery reads back from the spill file.
class ReadArena {
public:
    /// Invalidates everything allocated before.
    void start_pass() {
        ++pass_;
        used_ = 0;
        bytes_ = 0;
    }
    std::span<char> allocate(std::size_t bytes);
    std::uint64_t pass() const { return pass_; }
    std::size_t bytes() const { return bytes_; }
    void shrink() { chunks_.clear(); }

private:
    std::vector<Buffer> chunks_;
    std::size_t used_ = 0;
    std::size_t bytes_ = 0;
    std::uint64_t pass_ = 0;
};

/// The runs of one topic that some listener of this worker has yet to get, oldest first: extents of
/// the spill file, then spilled bytes too few for an extent, then references into the ring.
/// All listeners of the topic share it, and each has only a Cursor.
class TopicLog {
public:
    struct Entry {
        Record record;
        const char* frames;
    };

    Cursor end() const { return end_; }
    std::uint64_t bytes() const { return end_.bytes - begin_bytes_; }
    std::span<const Record> in_ring() const { return std::span{ring_}.subspan(ring_front_); }
    bool has_spilled() const { return spilled_ != nullptr; }
    /// Spilled bytes that are still in memory.
    std::size_t unwritten_bytes() const { return spilled_ ? spilled_->unwritten.size() : 0; }

    void push(const Record& record) {
        ring_.push_back(record);
        end_ = end_.after(record);
    }
    /// The record at a cursor before end(), if it is still in the ring.
    const Record* find_in_ring(Cursor at) const {
        return at.records < ring_begin_.records ? nullptr
                                                : &ring_[ring_front_ + (at.records - ring_begin_.records)];
    }
    /// Reads a record that is not in the ring, and about `read_ahead_bytes` for later calls in this pass.
    Entry read_spilled(Cursor at, const SpillFile& file, ReadArena& arena, std::size_t read_ahead_bytes);

    /// What spill() would copy.
    std::uint64_t ring_bytes_before(Position limit) const;
    /// Copies the records before `limit` out of the ring. After an exception the rest is still there.
    void spill(Position limit, const queue::Queue& queue, SpillFile& file, Buffer& staging);
    /// Forgets what is before `oldest`.
    void trim(Cursor oldest, SpillFile& file);

private:
    struct Extent {
        std::uint64_t start; ///< A spilled_offset().
        std::uint64_t file_offset;
        std::size_t bytes;
    };
    struct Spilled {
        std::deque<Extent> extents;
        Buffer unwritten; ///< Ends at ring_begin_.
        std::string_view window;
        std::uint64_t window_start = 0;
        std::uint64_t window_pass = 0;
    };

    std::string_view spilled_bytes(std::uint64_t start, std::size_t bytes, const SpillFile& file,
                                   ReadArena& arena, std::size_t read_ahead_bytes);
    void drop_from_ring(Cursor new_begin);

    std::uint64_t begin_bytes_ = 0;
    Cursor ring_begin_;
    Cursor end_;
    std::vector<Record> ring_;
    std::size_t ring_front_ = 0;
    std::unique_ptr<Spilled> spilled_;
};

} // namespace notifyd::routing

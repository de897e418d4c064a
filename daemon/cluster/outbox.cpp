#include "daemon/cluster/outbox.hpp"

#include "libcore/os/crash_point.hpp"

#include <cstring>
#include <spdlog/spdlog.h>

namespace notifyd::cluster {

void Outbox::add(std::string_view parcel, queue::Position collected) {
    if (!fits_memory(parcel.size())) {
        const std::uint64_t first = now_.settled + file_bytes();
        spill({state_.memory_at(first), now_.end - first});
        save(); // Before the memory is used again.
    }
    if (fits_memory(parcel.size())) {
        std::memcpy(state_.memory_at(now_.end), parcel.data(), parcel.size());
    } else {
        spill(parcel);
    }
    os::crash_point("cluster-parcel-written");
    now_.end += parcel.size();
    now_.collected = collected;
    save();
    os::crash_point("cluster-parcel-saved");
}

void Outbox::spill(std::string_view bytes) {
    const std::uint64_t first = now_.settled + file_bytes();
    if (file_bytes() == 0) {
        now_.file_start = first;
    }
    state_.file().write(first - now_.file_start, bytes);
    os::crash_point("cluster-spilled");
    now_.memory_start = first + bytes.size();
}

void Outbox::pass(queue::Position collected) {
    now_.collected = collected;
    save();
}

void Outbox::abandon(queue::Position collected, std::string_view why) {
    spdlog::error("commits will not reach the other nodes, whose listeners will be closed: {}", why);
    state_.shared().events.add(Event::losses);
    now_.settled = ++now_.end; // Past anything that a reader can have, even if the outbox was empty.
    now_.lost = true;
    pass(collected);
    state_.file().truncate(0);
}

void Outbox::read(std::uint64_t offset, std::span<char> into) const {
    const std::size_t from_file = std::min(into.size(), std::max(now_.memory_start, offset) - offset);
    if (from_file != 0) {
        state_.file().read(offset - now_.file_start, into.first(from_file));
    }
    std::memcpy(into.data() + from_file, state_.memory_at(offset + from_file), into.size() - from_file);
}

void Outbox::settle(std::uint64_t boundary) {
    constexpr std::uint64_t hole_bytes = 1 << 20;
    const bool had_file = file_bytes() != 0;
    const std::uint64_t first_hole = (now_.settled - now_.file_start) / hole_bytes;
    now_.settled = boundary;
    now_.lost = false;
    save();
    os::crash_point("cluster-settled");
    const std::uint64_t holes = (now_.settled - now_.file_start) / hole_bytes - first_hole;
    if (had_file && file_bytes() == 0) {
        state_.file().truncate(0);
    } else if (had_file && holes != 0) {
        state_.file().punch(first_hole * hole_bytes, holes * hole_bytes);
    }
}

} // namespace notifyd::cluster

#include "libcore/queue/queue.hpp"

#include "libcore/base/random.hpp"
#include "libcore/os/clock.hpp"

#include <memory>

namespace notifyd::queue {
namespace {

std::size_t page_slots(std::size_t ring_bytes) {
    return ring_bytes / page_bytes + 1; // The oldest and the newest page may share a slot of the ring.
}

std::size_t fixed_bytes(const Options& options) {
    constexpr std::size_t most_rounding_bytes = 2 << 20;
    const std::size_t words =
        options.workers * options.listeners_per_worker + page_slots(options.ring_bytes + most_rounding_bytes);
    return sizeof(Header) + (options.workers + options.helpers) * sizeof(ProcessSlot) + words * 8;
}

template <class Value>
Value* carve(char*& memory, std::size_t count) {
    auto* const first = reinterpret_cast<Value*>(std::exchange(memory, memory + count * sizeof(Value)));
    std::uninitialized_value_construct_n(first, count);
    return first;
}

} // namespace

Queue::Queue(const Options& options)
    : options_{options}, memory_{fixed_bytes(options), options.ring_bytes, options.huge_pages},
      doorbells_(processes()) {
    char* memory = memory_.fixed();
    header_ = carve<Header>(memory, 1);
    slots_ = carve<ProcessSlot>(memory, processes());
    listener_positions_ =
        carve<std::atomic<Position>>(memory, options.workers * options.listeners_per_worker);
    page_times_ms_ = carve<std::atomic<std::int64_t>>(memory, page_slots(ring_bytes()));

    header_->epoch = random_value<std::uint32_t>();
    header_->hash_key = random_value<HashKey>();
    header_->stamp_secret = random_value<std::uint64_t>();
}

std::vector<int> Queue::descriptors() const {
    std::vector<int> all;
    all.reserve(doorbells_.size());
    for (const os::Doorbell& bell : doorbells_) {
        all.push_back(bell.fd());
    }
    return all;
}

bool Queue::signal(unsigned process, Reason reason) {
    const bool asleep = slot(process).signals.raise(reason);
    if (asleep) {
        doorbell(process).ring();
    }
    return asleep;
}

void Queue::reap(unsigned process) {
    ProcessSlot& dead = slot(process);
    dead.oldest_pin.store(dead.keeps_place ? dead.tail() : Position::never());
    dead.position.store(Position::never());
    dead.waiting.store(false);
    dead.signals.reset();
    for (std::size_t length = 0; length <= max_key_bytes; ++length) {
        dead.interest.prefix_lengths.remove(length);
    }
    for (auto& word : dead.interest.words) {
        word.store(0, std::memory_order_relaxed);
    }
    for (std::size_t gauge = 0; gauge < gauge_table.size(); ++gauge) {
        dead.gauges.set(Gauge{gauge}, 0);
    }
    wake_all();
}

void Queue::keep_place(unsigned process) {
    slot(process).keeps_place = true;
    slot(process).oldest_pin.store(head());
}

void Queue::release_place(unsigned process) {
    if (slot(process).oldest_pin.exchange(Position::never()) != Position::never()) {
        wake_all();
    }
}

void Queue::wake_all() {
    for (unsigned other = 0; other < processes(); ++other) {
        for (const Reason reason : {Reason::notify, Reason::catch_up, Reason::room}) {
            (void)slot(other).signals.raise(reason);
        }
        doorbell(other).ring();
    }
}

std::uint64_t Queue::total(Counter counter) const {
    std::uint64_t sum = 0;
    for (const ProcessSlot& each : std::span{slots_, processes()}) {
        sum += each.counters.get(counter);
    }
    return sum;
}

std::uint64_t Queue::total(Gauge gauge) const {
    std::uint64_t sum = 0;
    for (const ProcessSlot& each : std::span{slots_, processes()}) {
        sum += each.gauges.get(gauge);
    }
    return sum;
}

std::uint64_t Queue::since_reset(Counter counter) const {
    const std::uint64_t start = header().reset_at.get(counter);
    return std::max(total(counter), start) - start;
}

void Queue::reset_counters(std::size_t count) {
    for (std::size_t counter = 0; counter < count; ++counter) {
        header().reset_at.set(Counter{counter}, total(Counter{counter}));
    }
}

std::uint64_t Queue::backlog_limit(std::uint64_t max_bytes, std::uint64_t free_disk_bytes) const {
    return std::min(max_bytes, (free_disk_bytes + total(Gauge::spilled_bytes)) / 2);
}

unsigned Queue::most_owed(unsigned asker) const {
    const auto owed = [&](unsigned process) { return slot(process).gauges.get(Gauge::most_owed_bytes); };
    unsigned worst = asker;
    for (unsigned process = 0; process < processes(); ++process) {
        worst = owed(process) > owed(worst) ? process : worst;
    }
    return worst;
}

Position Queue::tail() const {
    Position oldest = head();
    for (const ProcessSlot& each : std::span{slots_, processes()}) {
        oldest = std::min(oldest, each.tail());
    }
    return oldest;
}

double Queue::history_seconds() const {
    if (head() == Position{}) {
        return 0;
    }
    return static_cast<double>(os::coarse_ms() - page_time_ms(history_start()).load()) / 1000;
}

std::span<std::atomic<Position>> Queue::listener_positions(unsigned worker) const {
    return {listener_positions_ + worker * options_.listeners_per_worker, options_.listeners_per_worker};
}

std::atomic<std::int64_t>& Queue::page_time_ms(Position position) const {
    return page_times_ms_[position.page() % page_slots(ring_bytes())];
}

} // namespace notifyd::queue

#include "daemon/worker/idler.hpp"

namespace notifyd::worker {
namespace {

constexpr std::int64_t poll_ns = 50'000;
/// A gap that was slept through includes the time to wake.
constexpr std::int64_t short_gap_ns = poll_ns + 25'000;
/// Each short gap earns one credit, and a poll that finds nothing costs this many.
constexpr int poll_credit = 8;
constexpr int most_credit = 4 * poll_credit;

} // namespace

bool Idler::wait() {
    const std::int64_t start_ns = os::monotonic_ns();
    if (credit_ >= poll_credit && yielder_.pays(start_ns)) {
        if (poll_from(start_ns)) {
            credit_ = std::min(credit_ + 1, most_credit);
            return false;
        }
        credit_ -= poll_credit;
    }
    const bool sleeps = broker_.try_sleep();
    if (sleeps) {
        io_.run_one();
        credit_ =
            os::monotonic_ns() - start_ns < short_gap_ns ? std::min(credit_ + 1, most_credit) : credit_ / 2;
    }
    io_.poll();
    return sleeps;
}

bool Idler::poll_from(std::int64_t start_ns) {
    const auto has_work = [&] { return broker_.has_work() || io_.poll() != 0; };
    for (std::int64_t now_ns = start_ns; !has_work(); now_ns = yielder_.yield(now_ns)) {
        if (now_ns >= start_ns + poll_ns) {
            return false;
        }
    }
    return true;
}

} // namespace notifyd::worker

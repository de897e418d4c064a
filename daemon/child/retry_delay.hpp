#pragma once

#include <algorithm>
#include <chrono>
#include <utility>

namespace notifyd::child {

/// How long a helper waits before it tries its peer again: twice as long each time, up to a limit.
class RetryDelay {
public:
    using Duration = std::chrono::milliseconds;

    Duration next() { return std::exchange(next_, std::min(2 * next_, longest)); }
    void reset() { next_ = shortest; }

private:
    static constexpr Duration shortest{50};
    static constexpr Duration longest{2000};
    Duration next_ = shortest;
};

} // namespace notifyd::child

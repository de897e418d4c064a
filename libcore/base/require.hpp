#pragma once

namespace notifyd {

[[noreturn]] void abort_on_bug(const char* invariant);

/// An assertion that stays on in release builds: a dead worker is better than a silent gap.
inline void require(bool holds, const char* invariant) {
    if (!holds) [[unlikely]] {
        abort_on_bug(invariant);
    }
}

} // namespace notifyd

#pragma once

#include <cstddef>

namespace notifyd {

/// Unpredictable bytes, which differ between forked processes.
void fill_random(void* bytes, std::size_t size);

template <class Value>
Value random_value() {
    Value value{};
    fill_random(&value, sizeof value);
    return value;
}

} // namespace notifyd

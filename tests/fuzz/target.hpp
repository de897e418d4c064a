#pragma once

// Included by the one source file of each fuzz target, which defines fuzz().

#include "libcore/base/require.hpp"

#include <cstdint>
#include <string_view>

namespace notifyd {

/// A finding is a crash, a sanitizer's report, an exception that escapes, or a require() that fails.
void fuzz(std::string_view input);

/// Removes and returns what comes before the first `separator`, or all of `text`.
inline std::string_view take_until(std::string_view& text, char separator) {
    const std::string_view first = text.substr(0, text.find(separator));
    text.remove_prefix(first.size() == text.size() ? first.size() : first.size() + 1);
    return first;
}

} // namespace notifyd

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
    notifyd::fuzz({reinterpret_cast<const char*>(data), size});
    return 0;
}

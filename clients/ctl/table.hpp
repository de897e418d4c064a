#pragma once

#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

namespace notifyd::ctl {

/// The columns that printable UTF-8 takes on a terminal.
[[nodiscard]] std::size_t display_width(std::string_view text);

/// The longest start of `text` that fits.
[[nodiscard]] std::string_view clip_to_width(std::string_view text, std::size_t columns);

struct Table {
    std::vector<std::vector<std::string>> rows; ///< Of equal length, and printable.
    std::vector<bool> right_aligned;            ///< One for each column.

    [[nodiscard]] std::string str() const;
};

} // namespace notifyd::ctl

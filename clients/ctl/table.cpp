#include "clients/ctl/table.hpp"

#include <algorithm>
#include <clocale>
#include <cwchar>
#include <limits>

namespace notifyd::ctl {
namespace {

struct Extent {
    std::size_t bytes = 0;
    std::size_t columns = 0;
};

Extent measure(std::string_view text, std::size_t max_columns) {
    static const locale_t utf8 = ::newlocale(LC_CTYPE_MASK, "C.UTF-8", nullptr);
    const locale_t previous = ::uselocale(utf8);
    Extent extent;
    while (extent.bytes < text.size()) {
        wchar_t character = L'?';
        const int bytes = std::mbtowc(&character, text.data() + extent.bytes, text.size() - extent.bytes);
        const auto columns = static_cast<std::size_t>(std::abs(::wcwidth(character)));
        if (extent.columns + columns > max_columns) {
            break;
        }
        extent.bytes += static_cast<std::size_t>(std::max(bytes, 1));
        extent.columns += columns;
    }
    ::uselocale(previous);
    return extent;
}

} // namespace

std::size_t display_width(std::string_view text) {
    return measure(text, std::numeric_limits<std::size_t>::max()).columns;
}

std::string_view clip_to_width(std::string_view text, std::size_t columns) {
    return text.substr(0, measure(text, columns).bytes);
}

std::string Table::str() const {
    std::vector<std::size_t> widths(right_aligned.size());
    for (const auto& row : rows) {
        std::ranges::transform(row, widths, widths.begin(), [](const std::string& cell, std::size_t width) {
            return std::max(width, display_width(cell));
        });
    }
    std::string text;
    for (const auto& row : rows) {
        std::string line;
        for (std::size_t column = 0; column < row.size(); ++column) {
            const std::string padding(widths[column] - display_width(row[column]), ' ');
            line += (right_aligned[column] ? padding + row[column] : row[column] + padding) + "  ";
        }
        text += line.substr(0, line.find_last_not_of(' ') + 1) + '\n';
    }
    return text;
}

} // namespace notifyd::ctl

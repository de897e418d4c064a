#pragma once

#include <string>
#include <string_view>

namespace notifyd::ctl {

struct Notification {
    std::string_view channel;
    std::string_view payload;
    std::string_view position; ///< Empty from PostgreSQL.
    int pid = 0;
};

enum class Format { text, text_with_position, raw, json };

/// Appends one line. Only `raw` can be made to span lines or steer a terminal.
void append_line(std::string& out, const Notification& notification, Format format);

} // namespace notifyd::ctl

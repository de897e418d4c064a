#include "clients/ctl/notification_format.hpp"

#include "clients/ctl/render.hpp"
#include "libcore/base/text.hpp"

#include <nlohmann/json.hpp>

#include <algorithm>

namespace notifyd::ctl {
namespace {

/// Most text is, and the general escapers are several times slower than this test.
bool is_plain(std::string_view text) {
    return std::ranges::all_of(text, [](char c) { return c >= ' ' && c <= '~' && c != '\\'; });
}

void append_text(std::string& out, std::string_view text, char end) {
    (is_plain(text) ? out.append(text) : out.append(printable(text))) += end;
}

void append_json(std::string& out, std::string_view before, std::string_view text) {
    out += before;
    if (is_plain(text) && text.find('"') == std::string_view::npos) {
        ((out += '"') += text) += '"';
    } else {
        out += to_ascii_json(text);
    }
}

} // namespace

void append_line(std::string& out, const Notification& notification, Format format) {
    switch (format) {
    case Format::text_with_position: append_text(out, notification.position, '\t'); [[fallthrough]];
    case Format::text:
        append_text(out, notification.channel, '\t');
        append_text(out, notification.payload, '\n');
        break;
    case Format::raw: (out += notification.payload) += '\n'; break;
    case Format::json:
        append_json(out, R"({"channel":)", notification.channel);
        append_json(out, R"(,"payload":)", notification.payload);
        if (!notification.position.empty()) {
            append_json(out, R"(,"position":)", notification.position);
        }
        ((out += R"(,"pid":)") += std::to_string(notification.pid)) += "}\n";
        break;
    }
}

} // namespace notifyd::ctl

#include "clients/ctl/line_reader.hpp"

#include "clients/ctl/console.hpp"

#include <fmt/core.h>
#include <unistd.h>

namespace notifyd::ctl {
namespace {

constexpr std::size_t read_bytes = 256 << 10;
constexpr std::size_t max_line_mib = 256;
constexpr std::string_view byte_order_mark = "\xEF\xBB\xBF";

} // namespace

std::vector<std::string_view> LineReader::next() {
    input_.consume(std::exchange(given_bytes_, 0));
    while (!ended_) {
        const std::string_view fresh = read_more();
        if (const std::size_t last = fresh.rfind('\n'); last != std::string_view::npos) {
            return split(input_.view().substr(0, input_.size() - fresh.size() + last + 1));
        }
        if (input_.size() > max_line_mib << 20) {
            throw Fault{Exit::refused, fmt::format("the line is longer than {} MiB", max_line_mib)};
        }
        ended_ = fresh.empty();
    }
    return split(input_.view());
}

std::string_view LineReader::read_more() {
    const std::size_t held = input_.size();
    const ssize_t count = ::read(fd_, input_.extend(read_bytes), read_bytes);
    if (count < 0) {
        throw Fault{Exit::refused, fmt::format("cannot read the input: {}", std::strerror(errno))};
    }
    input_.truncate(held + static_cast<std::size_t>(count));
    return input_.view().substr(held);
}

std::vector<std::string_view> LineReader::split(std::string_view text) {
    given_bytes_ = text.size();
    if (std::exchange(at_start_, false) && text.starts_with(byte_order_mark)) {
        text.remove_prefix(byte_order_mark.size());
    }
    std::vector<std::string_view> lines;
    while (!text.empty()) {
        const std::string_view line = text.substr(0, text.find('\n'));
        text.remove_prefix(std::min(text.size(), line.size() + 1));
        lines.push_back(line.substr(0, line.size() - (line.ends_with('\r') ? 1 : 0)));
    }
    return lines;
}

} // namespace notifyd::ctl

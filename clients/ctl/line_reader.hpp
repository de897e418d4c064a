#pragma once

#include "libcore/base/buffer.hpp"

#include <string_view>
#include <vector>

namespace notifyd::ctl {

/// Lines of text, without their LF or CRLF, and without a byte order mark before the first.
class LineReader {
public:
    explicit LineReader(int fd) : fd_{fd} {}

    /// Waits for one line, and gives all that have come; none at the end of the input.
    /// They are valid until the next call.
    [[nodiscard]] std::vector<std::string_view> next();

private:
    std::string_view read_more();
    std::vector<std::string_view> split(std::string_view text);

    int fd_;
    Buffer input_;
    std::size_t given_bytes_ = 0;
    bool at_start_ = true;
    bool ended_ = false;
};

} // namespace notifyd::ctl

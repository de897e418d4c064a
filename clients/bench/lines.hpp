#pragma once

#include "clients/bench/driver.hpp"

#include <charconv>

namespace notifyd::bench {

/// Reads the lines and counted strings of Redis's and NATS's protocols. Once the input has run
/// out, everything read is empty and the message is incomplete.
class LineReader {
public:
    explicit LineReader(std::string_view input) : input_{input} {}

    std::string_view line() {
        const std::size_t end = input_.find("\r\n", used_);
        return counted(end == std::string_view::npos ? input_.size() : end - used_);
    }

    std::string_view counted(std::size_t size) {
        complete_ = complete_ && input_.size() - used_ >= size + 2;
        return complete_ ? input_.substr(std::exchange(used_, used_ + size + 2), size) : std::string_view{};
    }

    /// The number that ends a line.
    static std::size_t last_number(std::string_view line) {
        std::uint32_t number = 0;
        line.remove_prefix(line.find_last_not_of("0123456789") + 1);
        std::from_chars(line.data(), line.data() + line.size(), number);
        return number;
    }

    Message message(Message::Kind kind, std::string_view payload = {},
                    std::size_t signature_bytes = 0) const {
        return complete_ ? Message{kind, used_, payload, signature_bytes} : Message{};
    }

private:
    std::string_view input_;
    std::size_t used_ = 0;
    bool complete_ = true;
};

} // namespace notifyd::bench

#pragma once

#include "libcore/queue/position.hpp"

#include <array>
#include <optional>
#include <string>
#include <string_view>

namespace notifyd::queue {

/// A position as clients see it: just after some notification of a run, or before all of them.
/// It names the run, whose stamp proves that it is one. As text it is hexadecimal of fixed width.
struct Token {
    static constexpr std::size_t text_bytes = 32;

    std::uint32_t epoch = 0;
    Position run;
    std::uint32_t offset = 0; ///< From the run's start; 0 for "before it".

    static std::optional<Token> parse(std::string_view text);
    Position position() const { return run.after(offset); }
    void write(char* text) const;
    std::string text() const;
};

} // namespace notifyd::queue

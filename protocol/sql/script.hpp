#pragma once

#include "libcore/base/error.hpp"
#include "protocol/sql/arena.hpp"
#include "protocol/sql/statement.hpp"

#include <vector>

namespace notifyd::sql {

struct ParseLimits {
    std::size_t max_channel_bytes = 63; ///< Every other identifier is cut to 63 bytes.
};

/// The statements of one query string. Reusing a Script reuses its memory; moving it keeps its views valid.
class Script {
public:
    /// `text` is valid UTF-8 with no zero byte, is followed by one, and outlives the results.
    /// Empty statements are dropped. After an Error, notices() still has what came before it.
    void parse(std::string_view text, const ParseLimits& limits);

    std::span<const Statement> statements() const { return statements_; }
    std::span<const Error> notices() const { return notices_; }
    std::size_t memory_bytes() const {
        return arena_.capacity() + statements_.capacity() * sizeof(Statement) +
               notices_.capacity() * sizeof(Error);
    }

private:
    Arena arena_;
    std::vector<Statement> statements_;
    std::vector<Error> notices_;
};

} // namespace notifyd::sql

#pragma once

// The slower way out, for sessions that cannot take the queue's frames as they are.

#include "daemon/broker/routing/delivery.hpp"
#include "daemon/sql/settings.hpp"
#include "protocol/pg/replies.hpp"

namespace notifyd::broker {

inline bool needs_recoding(const sql::Settings& settings) {
    return settings.positions() || settings.encoding().converts();
}

/// Appends whole frames in the session's encoding, with positions if it asked for them.
/// Throws 22P05 for a character that the encoding lacks, leaving the frames before it.
void recode(const routing::Delivery::Piece& piece, const sql::Settings& settings, std::uint32_t epoch,
            Buffer& scratch, Buffer& out);

/// Appends a notice or an error in the session's encoding. Text that cannot be is escaped.
void write_report(Buffer& out, pg::Level level, Error content, const sql::Encoding& encoding);

} // namespace notifyd::broker

#pragma once

#include "libcore/base/require.hpp"
#include "protocol/pg/wire.hpp"

namespace notifyd {

inline void read_report(pg::FieldReader& fields) {
    std::string seen;
    for (char code = fields.byte(); code != '\0'; code = fields.byte()) {
        const std::string_view text = fields.string();
        require(code != 'C' || text.size() == 5, "a SQLSTATE has five characters");
        seen += code;
    }
    for (const char code : {'S', 'C', 'M'}) {
        require(seen.find(code) != std::string::npos, "a report has a severity, a code and a message");
    }
}

/// Reads a server's message as a strict driver would, and throws if it is malformed.
inline void check_server_frame(const pg::Frame& frame) {
    pg::FieldReader fields{frame.body};
    const auto repeat = [](std::size_t count, auto read) {
        while (count-- > 0) {
            read();
        }
    };
    switch (frame.type) {
    case '1':
    case '2':
    case '3':
    case 'I':
    case 'n':
    case 's': break;
    case 'A':
        fields.u32();
        require(!fields.string().empty(), "a notification has a channel");
        fields.string();
        break;
    case 'C': fields.string(); break;
    case 'D':
        repeat(fields.u16(), [&] {
            const std::int32_t length = fields.i32();
            fields.bytes(length == -1 ? 0 : static_cast<std::size_t>(length));
        });
        break;
    case 'E':
    case 'N': read_report(fields); break;
    case 'K': fields.bytes(8); break;
    case 'R': fields.u32(); break;
    case 'S': repeat(2, [&] { fields.string(); }); break;
    case 'T':
        repeat(fields.u16(), [&] {
            fields.string();
            fields.bytes(18);
        });
        break;
    case 't': repeat(fields.u16(), [&] { fields.u32(); }); break;
    case 'v':
        fields.u32();
        repeat(fields.u32(), [&] { fields.string(); });
        break;
    case 'Z': require(std::string_view{"ITE"}.find(fields.byte()) < 3, "ReadyForQuery has a status"); break;
    default: abort_on_bug("every message has a type that drivers know");
    }
    fields.expect_end();
}

} // namespace notifyd

#include "protocol/replication/stream.hpp"

#include "protocol/pg/wire.hpp"

namespace notifyd::replication {
namespace {

constexpr std::int64_t year_2000_us = 946'684'800'000'000;

std::uint64_t read_u64(pg::FieldReader& fields) {
    const std::uint64_t high = fields.u32();
    return high << 32 | fields.u32();
}

std::int64_t read_time(pg::FieldReader& fields) {
    return static_cast<std::int64_t>(read_u64(fields));
}

Keepalive read_keepalive(pg::FieldReader& fields) {
    const Lsn sent_to = read_u64(fields);
    read_time(fields);
    return {sent_to, fields.byte() != 0};
}

Message read_message(pg::FieldReader& fields) {
    const bool transactional = (fields.byte() & 1) != 0;
    read_u64(fields); // Where it is in the log.
    const std::string_view prefix = fields.string();
    const std::string_view content = fields.bytes(fields.u32());
    fields.expect_end();
    return {transactional, prefix, content};
}

Commit read_commit(pg::FieldReader& fields, std::int64_t sent_us) {
    fields.byte();    // Flags, unused.
    read_u64(fields); // Where the commit record starts.
    const Lsn end = read_u64(fields);
    return {end, read_time(fields), sent_us};
}

Event read_log_data(pg::FieldReader& fields) {
    fields.bytes(2 * sizeof(Lsn));
    const std::int64_t sent_us = read_time(fields);
    switch (fields.byte()) {
    case 'M': return read_message(fields);
    case 'C': return read_commit(fields, sent_us);
    default: return Other{};
    }
}

} // namespace

Event decode(std::string_view copy_data) {
    pg::FieldReader fields{copy_data};
    switch (fields.byte()) {
    case 'k': return read_keepalive(fields);
    case 'w': return read_log_data(fields);
    default: pg::throw_malformed("unknown replication message");
    }
}

std::string encode_status(Lsn done_to, std::int64_t unix_time_us, bool wants_reply) {
    std::string bytes{'r'};
    // Written, flushed, applied, and the time.
    for (const std::uint64_t field :
         {done_to, done_to, done_to, static_cast<std::uint64_t>(unix_time_us - year_2000_us)}) {
        for (int shift = 56; shift >= 0; shift -= 8) {
            bytes += static_cast<char>(field >> shift);
        }
    }
    return bytes + static_cast<char>(wants_reply);
}

} // namespace notifyd::replication

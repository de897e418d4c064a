#include "clients/bench/driver.hpp"
#include "protocol/pg/wire.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <libpq-fe.h>

#include <array>

namespace notifyd::bench {
namespace {

using pg::FrameWriter;
using Connection = std::shared_ptr<PGconn>;
using Result = std::unique_ptr<PGresult, decltype(&PQclear)>;

constexpr std::string_view notify_call = "SELECT pg_notify($1,$2)";
constexpr std::string_view statement_name = "n";

[[noreturn]] void throw_libpq_error(const PGconn* connection) {
    std::string text = PQerrorMessage(connection);
    throw std::runtime_error{text.erase(text.find_last_not_of('\n') + 1)};
}

Connection log_in(const std::string& url) {
    // The URL comes last, so that it can set its own timeout. GSS encryption would hide the stream.
    const std::array<const char*, 4> keys{"connect_timeout", "gssencmode", "dbname", nullptr};
    const std::array<const char*, 4> values{"30", "disable", url.c_str(), nullptr};
    Connection connection{PQconnectdbParams(keys.data(), values.data(), 1), PQfinish};
    if (PQstatus(connection.get()) != CONNECTION_OK) {
        throw_libpq_error(connection.get());
    }
    return connection;
}

std::string startup_packet(const PGconn* like) {
    Buffer out;
    FrameWriter packet{out, '\0'};
    packet.u32(3 << 16).string("user").string(PQuser(like)).string("database").string(PQdb(like));
    if (const std::string_view options = PQoptions(like); !options.empty()) {
        packet.string("options").string(options);
    }
    packet.byte('\0').finish();
    return std::string{out.view().substr(1)}; // This message alone has no type byte.
}

std::string literal(std::string_view text) {
    std::string quoted = "'";
    for (const char letter : text) {
        quoted.append(letter == '\'' ? 2 : 1, letter);
    }
    return quoted + '\'';
}

Request query(std::string_view sql) {
    Buffer out;
    FrameWriter{out, 'Q'}.string(sql).finish();
    return {std::string{out.view()}, 1};
}

Request query_for_each(Names names, std::string_view before, std::string_view after) {
    std::string sql;
    for (const std::string& name : names) {
        sql.append(before).append(name).append(after).push_back(';');
    }
    return query(sql);
}

void write_parse(Buffer& out, std::string_view name) {
    FrameWriter{out, 'P'}.string(name).string(notify_call).u16(0).finish();
}

Request synced(Buffer& out) {
    FrameWriter{out, 'S'}.finish();
    return {std::string{out.view()}, 1};
}

[[noreturn]] void throw_error_response(std::string_view body) {
    pg::FieldReader fields{body};
    std::string_view field = fields.string();
    while (!field.starts_with('M')) {
        field = fields.string();
    }
    throw_from_server(field.substr(1));
}

/// libpq makes the first connection. If that took neither a password nor TLS, the others are made
/// with a bare start-up packet, as cheaply as those to Redis and NATS; else libpq makes them too.
class PostgresDriver final : public Driver {
public:
    explicit PostgresDriver(const std::string& url) : url_{url}, first_{log_in(url)} {
        if (PQsslInUse(first_.get()) == 0 && PQconnectionUsedPassword(first_.get()) == 0) {
            greeting_ = startup_packet(first_.get());
            getpeername(PQsocket(first_.get()), reinterpret_cast<sockaddr*>(&address_.storage),
                        &address_.size);
        }
    }

    std::unique_ptr<Link> connect() override {
        if (greeting_.empty()) {
            const Connection connection = log_in(url_);
            auto* const tls = static_cast<ssl_st*>(PQsslStruct(connection.get(), "OpenSSL"));
            auto link = std::make_unique<Link>(PQsocket(connection.get()), tls, connection);
            link->backend_id = static_cast<std::uint32_t>(PQbackendPID(connection.get()));
            return link;
        }
        auto link = std::make_unique<Link>(address_);
        link->queue(greeting_);
        link->replies_due = 1;
        return link;
    }

    Request listen(Names channels) const override { return query_for_each(channels, "LISTEN ", ""); }

    Request unlisten(const std::string& channel) const override { return query("UNLISTEN " + channel); }

    Request prepare(Mode mode) const override {
        if (mode != Mode::prepared) {
            return {};
        }
        Buffer out;
        write_parse(out, statement_name);
        return synced(out);
    }

    Request publish(Mode mode, std::string_view channel, std::string_view payload,
                    std::size_t count) const override {
        if (mode == Mode::simple) {
            const std::string statement = fmt::format("NOTIFY {}, {}", channel, literal(payload));
            return query(fmt::to_string(fmt::join(std::vector<std::string_view>(count, statement), ";")));
        }
        Buffer out;
        while (count-- > 0) {
            if (mode == Mode::unprepared) {
                write_parse(out, "");
            }
            FrameWriter bind{out, 'B'};
            bind.string("").string(mode == Mode::prepared ? statement_name : "").u16(0).u16(2);
            for (const std::string_view value : {channel, payload}) {
                bind.u32(static_cast<std::uint32_t>(value.size())).bytes(value);
            }
            bind.u16(0).finish();
            FrameWriter{out, 'E'}.string("").u32(0).finish();
        }
        return synced(out);
    }

    Message parse(std::string_view input, Link& link) const override {
        const std::optional<pg::Frame> frame = pg::decode_frame(input, std::size_t{1} << 30);
        if (!frame) {
            return {};
        }
        pg::FieldReader fields{frame->body};
        switch (frame->type) {
        case 'A':
            fields.u32();
            fields.string();
            return {Message::Kind::delivery, frame->size(), fields.string(), pg::header_bytes};
        case 'Z': return {Message::Kind::acknowledgement, frame->size()};
        case 'E': throw_error_response(frame->body);
        case 'K': link.backend_id = fields.u32(); break;
        default: break;
        }
        return {Message::Kind::other, frame->size()};
    }

    std::vector<Counter> wakeup_counters() override {
        const Result row = select("SELECT * FROM pg_get_async_wakeup_stats()");
        std::vector<Counter> counters;
        for (int column = 0; PQntuples(row.get()) == 1 && column < PQnfields(row.get()); ++column) {
            counters.push_back({PQfname(row.get(), column), std::stoll(PQgetvalue(row.get(), 0, column))});
        }
        return counters;
    }

    Request listen_to_prefixes(Names prefixes) const override {
        return query_for_each(prefixes, "SELECT notifyd_listen_prefix('", "')");
    }

    Request show_positions() const override { return query("SET notifyd.positions = on"); }

    Request resume(Names channels, const std::string& position) const override {
        return query_for_each(channels, "SELECT notifyd_listen('", "', " + literal(position) + ")");
    }

    std::string position() override {
        const Result row = select("SELECT notifyd_position()");
        if (PQntuples(row.get()) != 1) {
            throw_libpq_error(first_.get());
        }
        return PQgetvalue(row.get(), 0, 0);
    }

private:
    Result select(const char* sql) { return {PQexec(first_.get(), sql), PQclear}; }

    std::string url_;
    Connection first_;
    std::string greeting_;
    Address address_;
};

} // namespace

std::unique_ptr<Driver> make_postgres_driver(const std::string& url) {
    return std::make_unique<PostgresDriver>(url);
}

} // namespace notifyd::bench

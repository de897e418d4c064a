#include "daemon/relay/connection.hpp"

#include "libcore/base/error.hpp"
#include "libcore/os/clock.hpp"

#include <fmt/core.h>
#include <sstream>

namespace notifyd::relay {
namespace {

using Socket = asio::posix::stream_descriptor;

std::string one_line(const char* text) {
    std::istringstream words{text};
    std::string line;
    for (std::string word; words >> word;) {
        line += (line.empty() ? "" : " ") + word;
    }
    return line;
}

/// libpq gives no SQLSTATE for a refused connection, so this goes by the server's words.
std::string advice_for(std::string_view refusal, std::string_view user) {
    const auto says = [&](std::string_view words) { return refusal.find(words) != std::string_view::npos; };
    if (says("max_wal_senders")) {
        return ". Run ALTER SYSTEM SET wal_level = logical; raise max_wal_senders; and restart PostgreSQL";
    }
    if (says("walsender") || says("WAL sender")) {
        return fmt::format(R"(. Run ALTER ROLE "{}" REPLICATION;)", user);
    }
    return {};
}

} // namespace

Owned<PGconn> dial(const config::Relay& settings) {
    const bool wal = settings.mode == "wal";
    const std::string timeout_s = std::to_string(settings.timeout.count() / 1000);
    // The connection string overrides what comes before it, and not what comes after.
    const std::vector<std::pair<const char*, const char*>> options{
        {"fallback_application_name", "notifyd relay"},
        {"connect_timeout", timeout_s.c_str()},
        {"keepalives_idle", timeout_s.c_str()},
        {"keepalives_interval", "1"},
        {"target_session_attrs", wal ? nullptr : "primary"}, // A standby cannot LISTEN.
        {"dbname", settings.upstream.c_str()},
        {"client_encoding", "SQL_ASCII"},
        {"replication", wal ? "database" : "false"},
        {nullptr, nullptr}};
    std::vector<const char*> keys;
    std::vector<const char*> values;
    for (const auto& [key, value] : options) {
        keys.push_back(key);
        values.push_back(value);
    }
    Owned<PGconn> connection{PQconnectdbParams(keys.data(), values.data(), 1)};
    if (PQstatus(connection.get()) != CONNECTION_OK) {
        const std::string refusal = one_line(PQerrorMessage(connection.get()));
        const char* const user = PQuser(connection.get());
        throw Lost{refusal + (wal && user != nullptr ? advice_for(refusal, user) : "")};
    }
    return connection;
}

Connection::Connection(asio::io_context& io, Owned<PGconn> connection)
    : connection_{std::move(connection)}, socket_{io, ::dup(PQsocket(connection_.get()))},
      heard_ms_{os::coarse_ms()} {
    const char* const name = PQparameterStatus(connection_.get(), "server_encoding");
    encoding_ = name != nullptr ? sql::Encoding::find(name) : nullptr;
    if (encoding_ == nullptr) {
        throw Lost{fmt::format("the database's encoding {} is not supported", name != nullptr ? name : "")};
    }
    PQsetnonblocking(connection_.get(), 1);
    // An error that answers no query comes this way. It may stand for a lost notification.
    PQsetNoticeReceiver(
        connection_.get(),
        [](void* self, const PGresult* notice) {
            const char* const severity = PQresultErrorField(notice, PG_DIAG_SEVERITY_NONLOCALIZED);
            if (const std::string_view level = severity != nullptr ? severity : "";
                level == "ERROR" || level == "FATAL") {
                static_cast<Connection*>(self)->unprompted_error_ = one_line(PQresultErrorMessage(notice));
            }
        },
        this);
}

void Connection::fail() const {
    throw Lost{unprompted_error_.empty() ? one_line(PQerrorMessage(connection_.get())) : unprompted_error_};
}

void Connection::read() {
    if (PQconsumeInput(connection_.get()) == 0) {
        fail();
    }
}

void Connection::wait(bool for_input) {
    const int unsent = PQflush(connection_.get());
    if (unsent < 0 || !unprompted_error_.empty()) {
        fail();
    }
    if (unsent != 0) {
        await(Socket::wait_write, awaits_output_);
    }
    if (for_input) {
        await(Socket::wait_read, awaits_input_);
    }
}

void Connection::await(Socket::wait_type event, bool& awaited) {
    if (std::exchange(awaited, true)) {
        return;
    }
    // It is destroyed only in a turn, when no handler is due; so those that outlive it are cancelled.
    socket_.async_wait(event, [this, event, &awaited](std::error_code error) {
        if (error != asio::error::operation_aborted) {
            awaited = false;
            heard_ms_ = event == Socket::wait_read ? os::coarse_ms() : heard_ms_;
        }
    });
}

void Connection::send(const std::string& query) {
    if (PQsendQuery(connection_.get(), query.c_str()) == 0) {
        fail();
    }
}

bool Connection::finished() {
    while (has_result()) {
        heard_ms_ = os::coarse_ms();

        Owned<PGresult> result{PQgetResult(connection_.get())};
        if (!result || PQresultStatus(result.get()) == PGRES_COPY_BOTH) {
            return true;
        }
        if (PQresultStatus(result.get()) == PGRES_FATAL_ERROR) {
            throw Lost{one_line(PQresultErrorMessage(result.get()))};
        }
        result_ = std::move(result);
    }
    return false;
}

std::string_view Connection::next_copy_data() {
    char* bytes = nullptr;
    const int size = PQgetCopyData(connection_.get(), &bytes, 1);
    copy_data_.reset(bytes);
    if (size == -1) {
        finished(); // Which throws the server's reason, if it gave one.
        throw Lost{"PostgreSQL ended the replication stream"};
    }
    if (size < 0) {
        fail();
    }
    if (size > 0) {
        heard_ms_ = os::coarse_ms();
    }
    return {bytes, static_cast<std::size_t>(size)};
}

void Connection::send_copy_data(std::string_view bytes) {
    if (PQputCopyData(connection_.get(), bytes.data(), static_cast<int>(bytes.size())) < 0) {
        fail();
    }
}

std::string Connection::quote(std::string_view name) const {
    const Owned<char> quoted{PQescapeIdentifier(connection_.get(), name.data(), name.size())};
    if (!quoted) {
        throw Error{sqlstate::character_not_in_repertoire,
                    "its name is not valid in the database's encoding"};
    }
    return quoted.get();
}

} // namespace notifyd::relay

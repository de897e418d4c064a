#include "clients/ctl/connection.hpp"

#include "config/config.hpp"
#include "libcore/base/error.hpp"
#include "libcore/base/text.hpp"

#include <fmt/core.h>
#include <unistd.h>

#include <array>
#include <cstdlib>
#include <sstream>

namespace notifyd::ctl {
namespace {

/// Variables come last with libpq, so a URI or a service file still overrides these.
void default_to_notifyd() {
    const std::string address = config::Config{}.listen.front();
    const std::size_t colon = address.rfind(':');
    ::setenv("PGHOST", address.substr(0, colon).c_str(), 0);
    ::setenv("PGPORT", address.substr(colon + 1).c_str(), 0);
    ::setenv("PGCONNECT_TIMEOUT", "10", 0);
}

Pq<PGconn> dial(const Target& target) {
    // Later entries win, and "dbname" may expand to any of them.
    const std::array<const char*, 11> keys{"keepalives_idle",
                                           "keepalives_interval",
                                           "keepalives_count",
                                           "fallback_application_name",
                                           "dbname",
                                           "host",
                                           "port",
                                           "user",
                                           "password",
                                           "client_encoding"};
    const std::array<const char*, 11> values{"10",
                                             "5",
                                             "3",
                                             "notifyctl",
                                             target.database.c_str(),
                                             target.host.c_str(),
                                             target.port.c_str(),
                                             target.user.c_str(),
                                             target.password.c_str(),
                                             "UTF8"};
    return Pq<PGconn>{PQconnectdbParams(keys.data(), values.data(), 1)};
}

std::string_view field(const PGresult* result, char code) {
    const char* text = PQresultErrorField(result, code);
    return text == nullptr ? "" : text;
}

std::string describe(const PGresult* result) {
    std::string text =
        fmt::format("{} ({})", field(result, PG_DIAG_MESSAGE_PRIMARY), field(result, PG_DIAG_SQLSTATE));
    for (const char code : {PG_DIAG_MESSAGE_DETAIL, PG_DIAG_MESSAGE_HINT}) {
        text += field(result, code).empty() ? "" : fmt::format(" {}", field(result, code));
    }
    return printable(text);
}

} // namespace

std::string one_line(std::string_view message) {
    std::istringstream lines{std::string{message}};
    std::string joined;
    for (std::string line; std::getline(lines >> std::ws, line);) {
        joined += (joined.empty() ? "" : " ") + line;
    }
    return printable(joined);
}

Connection::Connection(Target& target) {
    default_to_notifyd();
    native_ = dial(target);
    if (PQconnectionNeedsPassword(get()) == 1 && ::isatty(STDIN_FILENO) == 1) {
        target.password = ask_secret("Password: ");
        native_ = dial(target);
    }
    if (PQstatus(get()) != CONNECTION_OK) {
        throw fault();
    }
    PQsetNoticeReceiver(get(), [](void*, const PGresult* notice) { remark(describe(notice)); }, nullptr);
}

std::string Connection::run(const std::string& sql, std::initializer_list<const char*> parameters) {
    const Pq<PGresult> result{PQexecParams(get(), sql.c_str(), static_cast<int>(parameters.size()), nullptr,
                                           parameters.begin(), nullptr, nullptr, 0)};
    const ExecStatusType status = PQresultStatus(result.get());
    if (status != PGRES_TUPLES_OK && status != PGRES_COMMAND_OK) {
        throw fault(result.get());
    }
    return PQntuples(result.get()) > 0 ? PQgetvalue(result.get(), 0, 0) : "";
}

Fault Connection::fault(const PGresult* result) const {
    const SqlState state{field(result, PG_DIAG_SQLSTATE)};
    if (state.code.empty()) {
        return {Exit::unreachable, one_line(PQerrorMessage(get()))};
    }
    if (field(result, PG_DIAG_SEVERITY_NONLOCALIZED) != "ERROR") {
        return {Exit::unreachable, describe(result)};
    }
    return {state == sqlstate::history_lost ? Exit::gap : Exit::refused, describe(result)};
}

} // namespace notifyd::ctl

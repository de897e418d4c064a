#pragma once

#include "clients/ctl/console.hpp"

#include <libpq-fe.h>

#include <initializer_list>
#include <memory>
#include <string>
#include <string_view>

namespace notifyd::ctl {

struct PqRelease {
    void operator()(PGconn* connection) const { PQfinish(connection); }
    void operator()(PGresult* result) const { PQclear(result); }
    void operator()(void* memory) const { PQfreemem(memory); }
};

template <class Object>
using Pq = std::unique_ptr<Object, PqRelease>;

/// Where to connect. What is empty comes from libpq's variables and files, or is notifyd's default.
struct Target {
    std::string database; ///< A name, a URI or a connection string.
    std::string host;
    std::string port;
    std::string user;
    std::string password;
};

/// libpq's message of several lines as one that is safe to show.
[[nodiscard]] std::string one_line(std::string_view message);

/// A libpq connection that speaks UTF-8. Every failure is a Fault.
class Connection {
public:
    /// A password that had to be asked for is left in `target`, for the next connection.
    explicit Connection(Target& target);

    PGconn* get() const { return native_.get(); }

    /// Runs one statement. Gives its first value, or nothing if it has no rows.
    std::string run(const std::string& sql, std::initializer_list<const char*> parameters = {});

    /// What a failed result means; with none, what libpq last reported.
    [[nodiscard]] Fault fault(const PGresult* result = nullptr) const;

private:
    Pq<PGconn> native_;
};

} // namespace notifyd::ctl

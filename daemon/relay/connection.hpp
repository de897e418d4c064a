#pragma once

#include "config/config.hpp"
#include "daemon/sql/encoding.hpp"

#include <asio/posix/stream_descriptor.hpp>
#include <libpq-fe.h>
#include <memory>
#include <stdexcept>

namespace notifyd::relay {

/// The upstream cannot be used any further. The text is for the operator.
struct Lost : std::runtime_error {
    using std::runtime_error::runtime_error;
};

struct Free {
    void operator()(PGconn* connection) const { PQfinish(connection); }
    void operator()(PGresult* result) const { PQclear(result); }
    void operator()(void* memory) const { PQfreemem(memory); }
};
template <class Object>
using Owned = std::unique_ptr<Object, Free>;

/// Blocks, so it runs in a thread. libpq's polling variant blocks too while it resolves a name, and
/// does not move on to the next host when one is silent. Throws Lost.
[[nodiscard]] Owned<PGconn> dial(const config::Relay& settings);

/// An open connection that never blocks. Whatever fails throws Lost.
class Connection {
public:
    Connection(asio::io_context& io, Owned<PGconn> connection);
    Connection(const Connection&) = delete;
    Connection& operator=(const Connection&) = delete;
    ~Connection() = default;

    /// Takes in what the socket holds.
    void read();
    /// Writes what it can. Then it has the event loop wake when the socket is ready.
    void wait(bool for_input);
    /// When input last arrived. A quick answer is read with no wait, so taking one counts too.
    std::int64_t heard_ms() const { return heard_ms_; }

    void send(const std::string& query);
    /// Whether the result of a statement is there. libpq reads no later result until it is taken.
    bool has_result() const { return PQisBusy(connection_.get()) == 0; }
    /// Takes results, and returns whether the query is over, or has begun to stream.
    bool finished();
    /// From the first row of the last result.
    std::string_view value(int column) const { return PQgetvalue(result_.get(), 0, column); }

    Owned<PGnotify> next_notification() { return Owned<PGnotify>{PQnotifies(connection_.get())}; }
    /// Empty if none is there. It lasts until the next call.
    std::string_view next_copy_data();
    void send_copy_data(std::string_view bytes);

    /// Throws an Error if it is not valid in the client encoding.
    std::string quote(std::string_view name) const;
    /// The database's. The server converts nothing, since one bad byte would fail the connection.
    const sql::Encoding& encoding() const { return *encoding_; }
    int server_version() const { return PQserverVersion(connection_.get()); }

private:
    [[noreturn]] void fail() const;
    void await(asio::posix::stream_descriptor::wait_type event, bool& awaited);

    Owned<PGconn> connection_;
    asio::posix::stream_descriptor socket_;
    const sql::Encoding* encoding_;
    Owned<PGresult> result_;
    Owned<char> copy_data_;
    std::string unprompted_error_;
    std::int64_t heard_ms_;
    bool awaits_input_ = false;
    bool awaits_output_ = false;
};

} // namespace notifyd::relay

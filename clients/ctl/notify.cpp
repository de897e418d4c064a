#include "clients/ctl/notify.hpp"

#include "clients/ctl/line_reader.hpp"
#include "libcore/base/hash.hpp"
#include "protocol/pg/wire.hpp"

#include <fmt/core.h>
#include <unistd.h>

#include <array>
#include <span>
#include <unordered_set>

namespace notifyd::ctl {
namespace {

using Lines = std::span<const std::string_view>;

constexpr std::uint32_t text_type = 25;
constexpr std::size_t max_transaction_lines = 2048;

// libpq allocates a result for each statement, which costs more than the server spends on a line.
constexpr const char* publish_sql = "SELECT count(pg_notify($1::text, line)) FROM unnest($2::text[]) AS line";

/// The server folds equal notifications of one transaction, so a repeated line starts a new one.
std::vector<Lines> transactions_of(Lines lines) {
    std::vector<Lines> transactions;
    while (!lines.empty()) {
        std::unordered_set<std::string_view, NameHash> seen;
        std::size_t count = 0;
        while (count < std::min(lines.size(), max_transaction_lines) && seen.insert(lines[count]).second) {
            ++count;
        }
        transactions.push_back(lines.first(count));
        lines = lines.subspan(count);
    }
    return transactions;
}

/// A text[] in binary format: dimensions, flags, element type, length, first index, then the elements.
void encode_array(Lines lines, Buffer& out) {
    out.clear();
    for (const std::uint32_t word : {1U, 0U, text_type, static_cast<std::uint32_t>(lines.size()), 1U}) {
        pg::store_u32(out.extend(4), word);
    }
    for (const std::string_view line : lines) {
        pg::store_u32(out.extend(4), static_cast<std::uint32_t>(line.size()));
        out.append(line);
    }
}

class Publisher {
public:
    Publisher(Connection& connection, const std::string& channel)
        : connection_{connection}, channel_{channel} {}

    std::size_t published() const { return published_; }

    void publish(Lines lines) {
        while (!lines.empty()) {
            const std::vector<Lines> transactions = transactions_of(lines);
            const std::size_t before = published_;
            send(transactions);
            const Lines refused = collect(transactions);
            lines = lines.subspan(published_ - before + refused.size());
            // Halving finds the line at fault, and copes with a transaction that was only too large.
            publish(refused.first(refused.size() / 2));
            publish(refused.subspan(refused.size() / 2));
        }
    }

private:
    /// Under one Sync, so that the server skips everything after an error.
    void send(const std::vector<Lines>& transactions) {
        PGconn* native = connection_.get();
        check(PQenterPipelineMode(native));
        if (!prepared_) {
            check(PQsendPrepare(native, "publish", publish_sql, 0, nullptr));
        }
        send_command("BEGIN");
        for (const Lines& lines : transactions) {
            encode_array(lines, array_);
            const std::array<const char*, 2> values{channel_.c_str(), array_.data()};
            const std::array lengths{0, static_cast<int>(array_.size())};
            const std::array formats{0, 1};
            check(
                PQsendQueryPrepared(native, "publish", 2, values.data(), lengths.data(), formats.data(), 0));
            send_command(&lines == &transactions.back() ? "COMMIT" : "COMMIT AND CHAIN");
        }
        check(PQpipelineSync(native));
    }

    void send_command(const char* sql) {
        check(PQsendQueryParams(connection_.get(), sql, 0, nullptr, nullptr, nullptr, nullptr, 0));
    }

    /// Gives the lines of a transaction that was refused, if smaller ones may yet succeed.
    Lines collect(const std::vector<Lines>& transactions) {
        if (!std::exchange(prepared_, true)) {
            await_success();
        }
        await_success();
        for (const Lines lines : transactions) {
            try {
                await_success();
                await_success();
            } catch (const Fault& fault) {
                if (fault.status != Exit::refused || lines.size() == 1) {
                    throw;
                }
                await_sync();
                roll_back();
                return lines;
            }
            published_ += lines.size();
        }
        await_sync();
        return {};
    }

    /// libpq ends each statement's results with a null.
    Pq<PGresult> next_result() {
        Pq<PGresult> result{PQgetResult(connection_.get())};
        if (!result) {
            result.reset(PQgetResult(connection_.get()));
        }
        check(result != nullptr);
        return result;
    }

    void await_success() {
        const auto result = next_result();
        if (PQresultStatus(result.get()) == PGRES_FATAL_ERROR) {
            throw connection_.fault(result.get());
        }
    }

    void await_sync() {
        while (PQresultStatus(next_result().get()) != PGRES_PIPELINE_SYNC) {
            check(PQstatus(connection_.get()) == CONNECTION_OK);
        }
        check(PQexitPipelineMode(connection_.get()));
    }

    void roll_back() {
        if (PQtransactionStatus(connection_.get()) != PQTRANS_IDLE) {
            connection_.run("ROLLBACK");
        }
    }

    void check(bool succeeded) const {
        if (!succeeded) {
            throw connection_.fault();
        }
    }

    Connection& connection_;
    const std::string& channel_;
    Buffer array_;
    std::size_t published_ = 0;
    bool prepared_ = false;
};

} // namespace

void notify(NotifyOptions options) {
    Connection connection{options.target};
    if (options.payload) {
        connection.run("SELECT pg_notify($1, $2)", {options.channel.c_str(), options.payload->c_str()});
        return;
    }
    Publisher publisher{connection, options.channel};
    LineReader input{STDIN_FILENO};
    try {
        for (auto lines = input.next(); !lines.empty(); lines = input.next()) {
            publisher.publish(lines);
        }
    } catch (const Fault& fault) {
        remark(fmt::format("line {}: {}", publisher.published() + 1, fault.what()));
        throw Fault{fault.status,
                    fmt::format("lines published: {}; {}", publisher.published(),
                                fault.status == Exit::unreachable ? "some later ones may have been too"
                                                                  : "the rest were not")};
    }
}

} // namespace notifyd::ctl

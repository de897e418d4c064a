#include "clients/ctl/listen.hpp"

#include "libcore/base/text.hpp"

#include <fmt/core.h>
#include <poll.h>

#include <chrono>
#include <optional>
#include <thread>
#include <utility>

namespace notifyd::ctl {
namespace {

using Clock = std::chrono::steady_clock;
using namespace std::chrono_literals;

/// On a quiet channel, the last notification's position would soon fall out of the daemon's history.
constexpr auto refresh_period = 250ms;

class Listener {
public:
    explicit Listener(ListenOptions options) : options_{std::move(options)}, position_{options_.after} {}

    void run() {
        subscribe();
        catch_stop_signals();
        while (!finished()) {
            try {
                receive();
            } catch (const Fault& fault) {
                if (fault.status != Exit::unreachable) {
                    throw;
                }
                print_arrivals();
                remark(fmt::format("connection lost: {}", fault.what()));
                reconnect();
            }
        }
    }

    /// Everything up to here has been printed. Empty if the server has no positions.
    const std::string& position() const { return position_; }

private:
    bool finished() const { return options_.count == 0 || stop_requested(); }

    void reconnect() {
        if (!resumable_ && !finished()) {
            report_gap("PostgreSQL keeps no history to resume from");
        }
        const auto deadline = Clock::now() + std::chrono::seconds{options_.retry_for_s};
        std::string last_reason;
        for (auto pause = 20ms; !finished(); pause = std::min(pause * 2, 1000ms)) {
            try {
                subscribe();
                return;
            } catch (const Fault& fault) {
                if (fault.status != Exit::unreachable || Clock::now() >= deadline) {
                    throw;
                }
                if (std::exchange(last_reason, fault.what()) != fault.what()) {
                    remark(fmt::format("trying again: {}", fault.what()));
                }
            }
            std::this_thread::sleep_for(pause);
        }
    }

    void report_gap(std::string_view reason) {
        position_.clear();
        const std::string message = fmt::format("gap: notifications may have been missed: {}", reason);
        if (options_.format == Format::json) {
            print("{\"gap\":true}\n");
        }
        if (!options_.keep_going) {
            throw Fault{Exit::gap, message};
        }
        remark(message);
    }

    void subscribe() {
        connection_.emplace(options_.target);
        resumable_ = connection_->run("SELECT version()").find("(notifyd ") != std::string::npos;
        const bool resuming = !position_.empty();
        try {
            resumable_ ? subscribe_to_notifyd() : subscribe_to_postgres();
        } catch (const Fault& fault) {
            if (fault.status != Exit::gap || !resuming) {
                throw;
            }
            report_gap(fault.what());
            subscribe();
            return;
        }
        remark(fmt::format("{} in database \"{}\"", resuming ? "resumed" : "listening",
                           printable(PQdb(connection_->get()))));
    }

    /// In one transaction, so that the history of all channels comes in the order of the queue.
    void subscribe_to_notifyd() {
        const char* after = position_.empty() ? nullptr : position_.c_str();
        connection_->run("SET notifyd.positions = on");
        connection_->run("BEGIN");
        for (const std::string& channel : options_.channels) {
            connection_->run("SELECT notifyd_listen($1, $2)", {channel.c_str(), after});
        }
        for (const std::string& prefix : options_.prefixes) {
            connection_->run("SELECT notifyd_listen_prefix($1, $2)", {prefix.c_str(), after});
        }
        connection_->run("COMMIT");
        refresh_position();
    }

    void subscribe_to_postgres() {
        if (!options_.prefixes.empty() || !position_.empty() ||
            options_.format == Format::text_with_position) {
            throw Fault{Exit::refused,
                        "--prefix, --after and --positions need notifyd, and this is PostgreSQL"};
        }
        for (const std::string& channel : options_.channels) {
            const Pq<char> quoted{PQescapeIdentifier(connection_->get(), channel.data(), channel.size())};
            if (!quoted) {
                throw Fault{Exit::refused, connection_->fault().what()};
            }
            connection_->run(fmt::format("LISTEN {}", quoted.get()));
        }
        print_arrivals();
    }

    void receive() {
        pollfd socket{.fd = PQsocket(connection_->get()), .events = POLLIN};
        ::poll(&socket, 1, static_cast<int>(refresh_period.count()));
        if (PQconsumeInput(connection_->get()) != 1) {
            throw connection_->fault();
        }
        print_arrivals();
        if (resumable_ && !finished() && Clock::now() >= next_refresh_) {
            refresh_position();
        }
    }

    void refresh_position() {
        const std::string fresh = connection_->run("SELECT notifyd_position()");
        print_arrivals();
        if (options_.count > 0) { // Otherwise some that it covers may not have been printed.
            position_ = std::max(position_, fresh);
        }
        next_refresh_ = Clock::now() + refresh_period;
    }

    void print_arrivals() {
        std::string lines;
        std::string reached = position_;
        for (; options_.count > 0; --options_.count) {
            const Pq<PGnotify> arrival{PQnotifies(connection_->get())};
            if (!arrival) {
                break;
            }
            Notification notification{arrival->relname, arrival->extra, {}, arrival->be_pid};
            if (resumable_) {
                notification.position = notification.payload.substr(0, notification.payload.find(' '));
                notification.payload.remove_prefix(
                    std::min(notification.payload.size(), notification.position.size() + 1));
                reached = notification.position;
            }
            append_line(lines, notification, options_.format);
        }
        print(lines);
        position_ = std::move(reached);
    }

    ListenOptions options_;
    std::string position_;
    std::optional<Connection> connection_;
    bool resumable_ = false;
    Clock::time_point next_refresh_;
};

} // namespace

void listen(ListenOptions options) {
    if (options.channels.empty() && options.prefixes.empty()) {
        throw Fault{Exit::usage, "listen needs a channel or a --prefix"};
    }
    Listener listener{std::move(options)};
    const auto say_where = [&] {
        if (!listener.position().empty()) {
            remark(fmt::format("to go on from here: --after {}", printable(listener.position())));
        }
    };
    try {
        listener.run();
    } catch (const Fault& fault) {
        if (fault.status == Exit::unreachable) {
            say_where();
        }
        throw;
    }
    say_where();
}

} // namespace notifyd::ctl

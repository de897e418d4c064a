#include "daemon/broker/session.hpp"

#include "daemon/broker/extended_query.hpp"
#include "daemon/broker/greeting.hpp"
#include "daemon/broker/simple_query.hpp"
#include "daemon/broker/sql_host.hpp"
#include "daemon/broker/transaction_control.hpp"
#include "libcore/base/text.hpp"

#include <spdlog/spdlog.h>

namespace notifyd::broker {
namespace {

using queue::Counter;

/// Checked before the length is believed, so that a stream of nonsense is refused at once.
void check_type(char type) {
    switch (type) {
    case 'Q':
    case 'P':
    case 'B':
    case 'D':
    case 'E':
    case 'C':
    case 'S':
    case 'H':
    case 'X':
    case 'F':
    case 'd':
    case 'c':
    case 'f': return;
    default:
        throw Error{sqlstate::protocol_violation,
                    fmt::format("invalid frontend message type {}", static_cast<unsigned char>(type))};
    }
}

} // namespace

Session::Session(Broker& broker, Peer& peer)
    : client_{broker, peer, *this}, greeting_{std::make_unique<Greeting>()} {}

Session::~Session() {
    end();
}

std::size_t Session::receive(std::string_view input) {
    if (ended_) {
        return input.size();
    }
    client_.wait = Wait::none;
    try {
        client_.outbox.open();
        std::size_t used = greeting_ ? greet(input) : 0;
        if (!greeting_ && !ended_ && !close_if_failed()) {
            used += serve(input.substr(used));
        }
        return ended_ ? input.size() : used;
    } catch (const Error& fatal) {
        terminate(fatal);
    } catch (const std::bad_alloc&) {
        client_.workspace.reset();
        client_.statements.reset();
        terminate({sqlstate::out_of_memory, "out of memory"});
    }
    return input.size();
}

std::size_t Session::greet(std::string_view input) {
    std::size_t used = 0;
    while (greeting_->outcome() == Greeting::Outcome::pending) {
        const std::size_t size = greeting_->receive(client_, input.substr(used));
        if (size == 0) {
            return used;
        }
        used += size;
    }
    if (greeting_->outcome() == Greeting::Outcome::hang_up) {
        end();
        return used;
    }
    client_.id = client_.broker.enrol(*this);
    used_password_ = greeting_->used_password();
    greeting_.reset();
    pg::FrameWriter{client_.replies(), 'R'}.u32(0).finish();
    client_.settings.report(client_.replies());
    pg::FrameWriter{client_.replies(), 'K'}
        .u32(client_.id)
        .u32(client_.broker.cancel_key(client_.id))
        .finish();
    ready_due_ = true;
    return used;
}

std::size_t Session::serve(std::string_view input) {
    Broker& broker = client_.broker;
    if (!client_.workspace) {
        client_.workspace = broker.workspaces().take();
    }
    client_.workspace->slice_end_ms = os::coarse_ms() + limits::time_slice_ms;
    const std::size_t max_message_bytes =
        std::max(limits::message_bytes, 2 * broker.queue().max_commit_bytes());

    std::string_view rest = input;
    for (unsigned messages = 1; (!ready_due_ || send_ready()) && !rest.empty() && !ended_; ++messages) {
        check_type(rest.front());
        const auto frame = pg::decode_frame(rest, max_message_bytes);
        // The clock costs a tenth of a NOTIFY. Queries, which alone can take long, read it themselves.
        if (!frame || !(messages % 32 == 0 ? client_.may_continue() : client_.may_reply()) ||
            (messages == 1 && !deliver_before_request()) || !handle(*frame)) {
            break;
        }
        rest.remove_prefix(frame->size());
    }
    if (client_.settings.has_set_session_timeout()) [[unlikely]] {
        restart_timeouts();
    }
    if (ended_) {
        client_.workspace.reset();
    } else if (idle()) {
        const std::size_t bytes = client_.workspace->memory_bytes();
        broker.workspaces().give(std::exchange(client_.workspace, nullptr), bytes);
    }
    return input.size() - rest.size();
}

void Session::restart_timeouts() {
    if (!timeouts_) {
        timeouts_ = std::make_unique<Timeouts>();
    }
    timeouts_->restart(client_, !paused());
}

/// What reached an idle listener before its request is not held up by that request. Further into the input
/// only ReadyForQuery delivers, as in PostgreSQL, and not a COMMIT in the middle of a pipeline.
bool Session::deliver_before_request() {
    return client_.outbox.listener() == nullptr || !idle() || catch_up();
}

bool Session::handle(const pg::Frame& frame) {
    if (frame.type == 'X') {
        end();
        return true;
    }
    if (skipping_to_sync_ && frame.type != 'S') {
        return true;
    }
    try {
        in_message_ = !dispatch(frame);
    } catch (const Error& error) {
        in_message_ = false;
        client_.workspace->query.stage = QueryProgress::Stage::none;
        client_.outbox.report(pg::Level::error, error);
        fail(client_);
        ready_due_ = frame.type == 'Q' || frame.type == 'S' || frame.type == 'F';
        skipping_to_sync_ = !ready_due_;
    }
    return !in_message_;
}

bool Session::dispatch(const pg::Frame& frame) {
    switch (frame.type) {
    case 'Q': return ready_due_ = run_simple_query(client_, frame.body);
    case 'P': run_parse(client_, frame.body); return true;
    case 'B': run_bind(client_, frame.body); return true;
    case 'D': run_describe(client_, frame.body); return true;
    case 'E': return run_execute(client_, frame.body);
    case 'C': run_close(client_, frame.body); return true;
    case 'S':
        skipping_to_sync_ = false;
        pg::FieldReader{frame.body}.expect_end();
        return ready_due_ = commit_if_implicit(client_);
    case 'H': pg::FieldReader{frame.body}.expect_end(); return true; // Every turn ends with a flush.
    case 'F':
        throw Error{sqlstate::feature_not_supported, "notifyd does not support fast-path function calls"};
    default: return true; // PostgreSQL ignores stray COPY messages too.
    }
}

bool Session::catch_up() {
    if (const Wait wait = client_.outbox.catch_up(client_.took_position); wait != Wait::none) {
        return client_.pause(wait);
    }
    return !close_if_failed();
}

bool Session::send_ready() {
    if (client_.state == TransactionState::none) {
        if (client_.outbox.listener() != nullptr && !catch_up()) {
            return false;
        }
        client_.took_position = false;
    }
    client_.settings.report(client_.replies());
    pg::write_ready(client_.replies(), client_.state == TransactionState::none    ? 'I'
                                       : client_.state == TransactionState::block ? 'T'
                                                                                  : 'E');
    ready_due_ = false;
    return true;
}

Flushed Session::flush() {
    Flushed result = client_.outbox.flush(idle());
    if (result != Flushed::some && close_if_failed()) {
        result = client_.outbox.flush(false);
    }
    if (client_.wait == Wait::room && client_.broker.publisher().stalled()) {
        client_.broker.publisher().wake_when_appended(client_.peer);
    }
    return result;
}

bool Session::can_resume() const {
    switch (client_.wait) {
    case Wait::output: return !client_.outbox.full();
    case Wait::room: return !client_.broker.publisher().stalled();
    case Wait::gate: return !client_.broker.gate()->waiting(client_.peer);
    case Wait::history: return client_.outbox.listener()->unscanned_replays == 0;
    default: return true;
    }
}

bool Session::notice_waiting() {
    const bool can_take =
        !client_.outbox.blocked() && client_.state == TransactionState::none && !in_message_;
    if (can_take || client_.wait == Wait::history || client_.outbox.listener()->failure) {
        client_.peer.wake();
    }
    return can_take;
}

bool Session::close_if_failed() {
    const routing::Listener* const listener = client_.outbox.listener();
    if (listener == nullptr || !listener->failure) {
        return false;
    }
    evict(Error{*listener->failure});
    return true;
}

void Session::evict(const Error& reason) {
    close(reason, Counter::listeners_evicted, false);
}

void Session::terminate(const Error& reason) {
    const Counter counter = reason.state == sqlstate::too_many_connections ? Counter::connections_refused
                            : greeting_                                    ? Counter::logins_failed
                                                                           : Counter::sessions_terminated;
    close(reason, counter, reason.state == sqlstate::admin_shutdown && idle());
}

void Session::close(const Error& reason, Counter counter, bool flush_notifications) {
    if (ended_) {
        return;
    }
    client_.broker.member().count(counter);
    spdlog::log(reason.state == sqlstate::admin_shutdown ? spdlog::level::debug : spdlog::level::warn,
                "closing session {} of user \"{}\" from {}: {} ({})", client_.id,
                printable(greeting_ ? greeting_->user() : client_.settings.user()), client_.peer.address(),
                printable(clip_utf8(reason.message, 1000)), reason.state.code);
    if (client_.outbox.open()) {
        if (flush_notifications) {
            client_.outbox.copy_last();
        }
        client_.outbox.report(pg::Level::fatal, reason);
    }
    end();
    client_.peer.wake();
}

void Session::end() {
    if (std::exchange(ended_, true)) {
        return;
    }
    client_.outbox.stop_listening();
    if (Gate* const gate = client_.broker.gate()) {
        gate->forget(client_.peer);
    }
    client_.wait = Wait::none;
    if (logged_in()) {
        client_.broker.withdraw(client_.id);
    }
}

void Session::cancel() {
    client_.cancelled = client_.in_query;
    if (client_.wait == Wait::gate) {
        client_.broker.gate()->interrupt(
            client_.peer, {sqlstate::query_canceled, "canceling statement due to user request"});
    }
}

void Session::check_access() {
    try {
        grant_access(client_, client_.settings.user(), used_password_);
        if (const routing::Listener* const listener = client_.outbox.listener()) {
            for (const auto& [topic, subscription] : listener->subscriptions) {
                check_may_listen(client_, topic->key, topic->prefix);
            }
        }
    } catch (Error& denied) {
        denied.message.insert(0, "terminating connection because the settings changed: ");
        terminate(denied);
    }
}

std::string_view Session::activity() const {
    if (in_message_ || ready_due_) {
        return "active";
    }
    switch (client_.state) {
    case TransactionState::none: return "idle";
    case TransactionState::failed: return "idle in transaction (aborted)";
    default: return "idle in transaction";
    }
}

std::size_t Session::memory_bytes() const {
    const routing::Listener* const listener = client_.outbox.listener();
    return (listener != nullptr ? listener->subscriptions.size() * sizeof(routing::Subscription) : 0) +
           client_.outbox.memory_bytes() + client_.settings.memory_bytes() +
           (client_.workspace ? client_.workspace->memory_bytes() : 0) +
           (client_.statements ? client_.statements->memory_bytes() : 0);
}

} // namespace notifyd::broker

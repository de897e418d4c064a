#include "daemon/broker/routing/history.hpp"

#include "libcore/base/error.hpp"
#include "protocol/pg/wire.hpp"

namespace notifyd::routing {
namespace {

Error invalid_position() {
    return {sqlstate::invalid_parameter_value, "invalid position",
            "Use one from notifyd_position(), or from a payload with notifyd.positions on."};
}

Error history_lost(std::string_view cause) {
    return {sqlstate::history_lost, "cannot resume: " + std::string{cause},
            "Take a new position with notifyd_position(), resynchronise, and listen after it."};
}

Error overwritten() {
    return history_lost("the queue no longer holds what came after this position");
}

void check_no_gap(const queue::Queue& queue, std::string_view database, const queue::Token& token) {
    if (token.position() < std::max(queue.last_gap(database).load(), queue.header().global_gap.load())) {
        throw history_lost("notifications from a relay or another node were lost after this position");
    }
}

bool is_frame_boundary(const queue::Queue& queue, std::string_view database, const queue::Token& token) {
    const queue::Position head = queue.head();
    if (token.run == head) {
        return token.offset == 0;
    }
    if (head.since(token.run) < sizeof(queue::RunHeader)) {
        return false;
    }
    const queue::Run run = queue.run_at(token.run);
    if (run.header.stamp != queue.stamp(token.run)) {
        return false;
    }
    if (token.offset == 0) {
        return true;
    }
    if (run.header.kind != queue::RunKind::notifications || queue::database_of(run.key) != database) {
        return false;
    }
    std::size_t passed = 0;
    while (passed < run.body.size() && run.body_position().after(passed) < token.position()) {
        passed += pg::frame_bytes(run.body.data() + passed);
    }
    return passed != 0 && run.body_position().after(passed) == token.position();
}

} // namespace

queue::Token parse_position(const queue::Queue& queue, std::string_view database, std::string_view text) {
    const auto token = queue::Token::parse(text);
    if (!token) {
        throw invalid_position();
    }
    if (token->epoch != queue.header().epoch) {
        throw history_lost("this position is from another node, or from before a restart");
    }
    if (token->position() > queue.head()) {
        throw invalid_position();
    }
    if (token->run < queue.history_start()) {
        throw overwritten();
    }
    check_no_gap(queue, database, *token);
    return *token;
}

void pin_position(const queue::Queue& queue, queue::Reader& reader, std::string_view database,
                  const queue::Token& token) {
    if (!reader.pin_history(token.run)) {
        throw overwritten();
    }
    check_no_gap(queue, database, token);
    if (!is_frame_boundary(queue, database, token)) {
        throw invalid_position();
    }
}

} // namespace notifyd::routing

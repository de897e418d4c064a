#include "daemon/access/login.hpp"

#include "libcore/base/error.hpp"
#include "libcore/base/random.hpp"
#include "protocol/pg/wire.hpp"
#include "protocol/scram/crypto.hpp"

#include <fmt/core.h>

#include <array>

namespace notifyd::access {
namespace {

constexpr std::uint32_t sasl_mechanisms = 10;
constexpr std::uint32_t sasl_continue = 11;
constexpr std::uint32_t sasl_final = 12;

std::string make_nonce() {
    const auto bytes = random_value<std::array<char, 18>>();
    return scram::to_base64({bytes.data(), bytes.size()});
}

void append_authentication(Buffer& out, std::uint32_t kind, std::string_view data) {
    pg::FrameWriter{out, 'R'}.u32(kind).bytes(data).finish();
}

} // namespace

Login::Login(const Policy& policy, std::string_view user, std::string_view channel_binding)
    : user_{user}, exchange_{policy.verifier_for(user), std::string{channel_binding}, make_nonce()} {}

void Login::start(Buffer& out) {
    pg::FrameWriter frame{out, 'R'};
    frame.u32(sasl_mechanisms);
    if (exchange_.offers_binding()) {
        frame.string(scram::bound_mechanism);
    }
    frame.string(scram::plain_mechanism).byte('\0').finish();
}

bool Login::step(std::string_view password_message_body, Buffer& out) {
    switch (awaiting_) {
    case Awaiting::mechanism: choose_mechanism(password_message_body, out); return false;
    case Awaiting::first_message: challenge(password_message_body, out); return false;
    case Awaiting::proof: break;
    }
    const auto signature = exchange_.conclude(password_message_body);
    if (!signature) {
        throw Error{sqlstate::invalid_password,
                    fmt::format("password authentication failed for user \"{}\"", user_)};
    }
    append_authentication(out, sasl_final, *signature);
    return true;
}

void Login::choose_mechanism(std::string_view body, Buffer& out) {
    pg::FieldReader fields{body};
    exchange_.choose(fields.string());
    const std::int32_t length = fields.i32();
    if (length == -1) {
        // SASL lets a client keep its first message until it has had an empty challenge.
        fields.expect_end();
        append_authentication(out, sasl_continue, {});
        awaiting_ = Awaiting::first_message;
        return;
    }
    const std::string_view message = fields.bytes(static_cast<std::uint32_t>(length));
    fields.expect_end();
    challenge(message, out);
}

void Login::challenge(std::string_view message, Buffer& out) {
    append_authentication(out, sasl_continue, exchange_.challenge(message));
    awaiting_ = Awaiting::proof;
}

} // namespace notifyd::access

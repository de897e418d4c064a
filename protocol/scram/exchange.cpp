#include "protocol/scram/exchange.hpp"

#include "libcore/base/error.hpp"
#include "protocol/scram/crypto.hpp"

#include <fmt/core.h>

#include <algorithm>

namespace notifyd::scram {
namespace {

[[noreturn]] void refuse(std::string_view problem) {
    throw Error{sqlstate::protocol_violation, fmt::format("malformed SCRAM message: {}", problem)};
}

std::string_view take_field(std::string_view& rest) {
    const std::string_view field = rest.substr(0, rest.find(','));
    rest.remove_prefix(std::min(rest.size(), field.size() + 1));
    return field;
}

std::string_view take_attribute(std::string_view& rest, std::string_view name) {
    const std::string_view field = take_field(rest);
    if (!field.starts_with(name)) {
        refuse(fmt::format("expected the attribute \"{}\"", name));
    }
    return field.substr(name.size());
}

bool is_nonce(std::string_view text) {
    return !text.empty() && std::ranges::all_of(text, [](char c) { return c > ' ' && c <= '~'; });
}

} // namespace

Exchange::Exchange(Verifier verifier, std::string channel_binding, std::string server_nonce)
    : verifier_{std::move(verifier)}, channel_binding_{std::move(channel_binding)},
      nonce_{std::move(server_nonce)} {}

void Exchange::choose(std::string_view mechanism) {
    bound_ = offers_binding() && mechanism == bound_mechanism;
    if (!bound_ && mechanism != plain_mechanism) {
        throw Error{sqlstate::protocol_violation, "client selected an invalid SASL authentication mechanism"};
    }
}

void Exchange::check_binding_flag(std::string_view flag) const {
    if (bound_) {
        if (flag != "p=tls-server-end-point") {
            refuse("SCRAM-SHA-256-PLUS needs channel binding of the type tls-server-end-point");
        }
    } else if (flag == "y" && offers_binding()) {
        // Somebody in between may have removed the offer.
        refuse("the client believes that the server has no channel binding, but it was offered");
    } else if (flag != "n" && flag != "y") {
        refuse("the channel binding flag does not suit SCRAM-SHA-256");
    }
}

std::string Exchange::challenge(std::string_view message) {
    std::string_view rest = message;
    check_binding_flag(take_field(rest));
    if (!take_field(rest).empty()) {
        refuse("an authorization identity is not supported");
    }
    const std::string_view bare = rest;
    take_attribute(rest, "n=");
    const std::string_view client_nonce = take_attribute(rest, "r=");
    if (!is_nonce(client_nonce)) {
        refuse("the nonce is not printable text");
    }

    const std::string header{message.substr(0, message.size() - bare.size())};
    expected_binding_ = to_base64(bound_ ? header + channel_binding_ : header);
    nonce_.insert(0, client_nonce);
    std::string reply =
        fmt::format("r={},s={},i={}", nonce_, to_base64(verifier_.salt), verifier_.iterations);
    transcript_ = fmt::format("{},{},", bare, reply);
    return reply;
}

std::optional<std::string> Exchange::conclude(std::string_view message) const {
    const std::size_t proof_at = message.rfind(",p=");
    if (proof_at == std::string_view::npos) {
        refuse("there is no proof");
    }
    std::string key = from_base64(message.substr(proof_at + 3)).value_or("");
    if (key.size() != digest_bytes) {
        refuse("the proof is not 32 bytes in base64");
    }
    std::string_view rest = message.substr(0, proof_at);
    const std::string transcript = transcript_ + std::string{rest};
    if (take_attribute(rest, "c=") != expected_binding_) {
        throw Error{sqlstate::protocol_violation, "SCRAM channel binding check failed",
                    "A proxy that ends TLS shows the client another certificate than the server's."};
    }
    if (take_attribute(rest, "r=") != nonce_) {
        refuse("the nonce does not match");
    }

    const std::string signature = hmac_sha256(verifier_.stored_key, transcript);
    std::ranges::transform(key, signature, key.begin(),
                           [](char a, char b) { return static_cast<char>(a ^ b); });
    if (!same_secret(sha256(key), verifier_.stored_key)) {
        return std::nullopt;
    }
    return "v=" + to_base64(hmac_sha256(verifier_.server_key, transcript));
}

} // namespace notifyd::scram

#include "protocol/scram/verifier.hpp"

#include "protocol/scram/crypto.hpp"

#include <charconv>

namespace notifyd::scram {
namespace {

std::string_view take_until(std::string_view& text, char separator) {
    const std::string_view field = text.substr(0, text.find(separator));
    text.remove_prefix(std::min(text.size(), field.size() + 1));
    return field;
}

} // namespace

std::optional<Verifier> parse_verifier(std::string_view text) {
    if (take_until(text, '$') != "SCRAM-SHA-256") {
        return std::nullopt;
    }
    Verifier verifier;
    const std::string_view count = take_until(text, ':');
    const char* parsed = std::from_chars(count.data(), count.data() + count.size(), verifier.iterations).ptr;
    verifier.salt = from_base64(take_until(text, '$')).value_or("");
    verifier.stored_key = from_base64(take_until(text, ':')).value_or("");
    verifier.server_key = from_base64(text).value_or("");
    if (parsed != count.data() + count.size() || verifier.iterations == 0 || verifier.salt.empty() ||
        verifier.stored_key.size() != digest_bytes || verifier.server_key.size() != digest_bytes) {
        return std::nullopt;
    }
    return verifier;
}

Verifier decoy_verifier(const Verifier& model, std::string_view secret, std::string_view user) {
    std::string salt = hmac_sha256(secret, user);
    while (salt.size() < model.salt.size()) {
        salt += hmac_sha256(secret, salt);
    }
    salt.resize(model.salt.size());
    // A proof would need a key whose SHA-256 is all zeros.
    const std::string zeros(digest_bytes, '\0');
    return {model.iterations, salt, zeros, zeros};
}

} // namespace notifyd::scram

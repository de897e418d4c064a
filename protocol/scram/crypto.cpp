#include "protocol/scram/crypto.hpp"

#include "libcore/base/require.hpp"

#include <openssl/core_names.h>
#include <openssl/crypto.h>
#include <openssl/evp.h>

#include <array>
#include <memory>

namespace notifyd::scram {
namespace {

const unsigned char* in(std::string_view bytes) {
    return reinterpret_cast<const unsigned char*>(bytes.data());
}

unsigned char* out(std::string& bytes) {
    return reinterpret_cast<unsigned char*>(bytes.data());
}

/// Looking an algorithm up costs more than using it, so each thread does it once.
struct Algorithms {
    Algorithms() {
        std::string name = "SHA256";
        const std::array parameters{OSSL_PARAM_construct_utf8_string(OSSL_MAC_PARAM_DIGEST, name.data(), 0),
                                    OSSL_PARAM_construct_end()};
        require(sha256 && hmac && EVP_MAC_CTX_set_params(hmac.get(), parameters.data()) == 1,
                "OpenSSL has HMAC-SHA-256");
    }

    std::unique_ptr<EVP_MD, decltype(&EVP_MD_free)> sha256{EVP_MD_fetch(nullptr, "SHA256", nullptr),
                                                           EVP_MD_free};
    std::unique_ptr<EVP_MAC, decltype(&EVP_MAC_free)> mac{EVP_MAC_fetch(nullptr, "HMAC", nullptr),
                                                          EVP_MAC_free};
    std::unique_ptr<EVP_MAC_CTX, decltype(&EVP_MAC_CTX_free)> hmac{EVP_MAC_CTX_new(mac.get()),
                                                                   EVP_MAC_CTX_free};
};

Algorithms& algorithms() {
    thread_local Algorithms fetched;
    return fetched;
}

} // namespace

std::string sha256(std::string_view bytes) {
    std::string digest(digest_bytes, '\0');
    require(
        EVP_Digest(bytes.data(), bytes.size(), out(digest), nullptr, algorithms().sha256.get(), nullptr) == 1,
        "hashing succeeds");
    return digest;
}

std::string hmac_sha256(std::string_view key, std::string_view bytes) {
    EVP_MAC_CTX* context = algorithms().hmac.get();
    std::string digest(digest_bytes, '\0');
    std::size_t written = 0;
    require(!key.empty() && EVP_MAC_init(context, in(key), key.size(), nullptr) == 1 &&
                EVP_MAC_update(context, in(bytes), bytes.size()) == 1 &&
                EVP_MAC_final(context, out(digest), &written, digest.size()) == 1,
            "signing succeeds");
    return digest;
}

bool same_secret(std::string_view left, std::string_view right) {
    return left.size() == right.size() && CRYPTO_memcmp(left.data(), right.data(), left.size()) == 0;
}

std::string to_base64(std::string_view bytes) {
    std::string text((bytes.size() + 2) / 3 * 4, '\0');
    EVP_EncodeBlock(out(text), in(bytes), static_cast<int>(bytes.size()));
    return text;
}

std::optional<std::string> from_base64(std::string_view text) {
    std::string bytes(text.size(), '\0');
    const int padded = EVP_DecodeBlock(out(bytes), in(text), static_cast<int>(text.size()));
    const int padding = text.ends_with("==") ? 2 : text.ends_with('=') ? 1 : 0;
    if (padded < padding) {
        return std::nullopt;
    }
    bytes.resize(static_cast<std::size_t>(padded - padding));
    return to_base64(bytes) == text ? std::optional{bytes} : std::nullopt;
}

} // namespace notifyd::scram

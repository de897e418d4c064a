#include "daemon/access/tls.hpp"

#include "libcore/base/error.hpp"
#include "libcore/base/require.hpp"
#include "libcore/base/text.hpp"

#include <fmt/core.h>
#include <openssl/err.h>
#include <openssl/ssl.h>

namespace notifyd::access {
namespace {

template <class Object, auto release>
using Owned = std::unique_ptr<Object, std::integral_constant<decltype(release), release>>;

[[noreturn]] void refuse(std::string_view setting, std::string_view file, std::string_view problem) {
    const char* reason = ERR_reason_error_string(ERR_peek_last_error());
    ERR_clear_error();
    throw Error{sqlstate::invalid_parameter_value,
                fmt::format("TLS {} \"{}\" {} ({})", setting, printable(file), problem,
                            reason ? reason : "no detail")};
}

Owned<BIO, BIO_free> reader_of(const std::string& pem) {
    return Owned<BIO, BIO_free>{BIO_new_mem_buf(pem.data(), static_cast<int>(pem.size()))};
}

/// Without this, OpenSSL would ask on the terminal.
int no_passphrase(char* /*buffer*/, int /*size*/, int /*writing*/, void* /*data*/) {
    return -1;
}

void use_certificates(SSL_CTX* context, const config::Tls& settings) {
    const auto reader = reader_of(settings.certificate_pem);
    const auto next = [&] {
        return Owned<X509, X509_free>{PEM_read_bio_X509(reader.get(), nullptr, no_passphrase, nullptr)};
    };
    const auto leaf = next();
    if (!leaf) {
        refuse("certificate", settings.certificate, "holds no certificate in PEM format");
    }
    bool usable = SSL_CTX_use_certificate(context, leaf.get()) == 1;
    for (auto issuer = next(); usable && issuer; issuer = next()) {
        usable = SSL_CTX_add1_chain_cert(context, issuer.get()) == 1;
    }
    if (!usable || ERR_GET_REASON(ERR_peek_last_error()) != PEM_R_NO_START_LINE) {
        refuse("certificate", settings.certificate, "cannot be used");
    }
    ERR_clear_error();
}

void use_key(SSL_CTX* context, const config::Tls& settings) {
    const Owned<EVP_PKEY, EVP_PKEY_free> key{
        PEM_read_bio_PrivateKey(reader_of(settings.key_pem).get(), nullptr, no_passphrase, nullptr)};
    if (!key) {
        refuse("key", settings.key, "holds no private key in PEM format without a passphrase");
    }
    if (X509_check_private_key(SSL_CTX_get0_certificate(context), key.get()) != 1 ||
        SSL_CTX_use_PrivateKey(context, key.get()) != 1) {
        refuse("key", settings.key,
               fmt::format("does not belong to \"{}\"", printable(settings.certificate)));
    }
}

/// RFC 5929, section 4.1: the certificate under its signature's hash, but at least SHA-256.
std::string server_end_point(X509* certificate) {
    int hash = NID_undef;
    X509_get_signature_info(certificate, &hash, nullptr, nullptr, nullptr);
    const EVP_MD* algorithm = hash == NID_md5 || hash == NID_sha1 ? EVP_sha256() : EVP_get_digestbynid(hash);
    std::string digest(EVP_MAX_MD_SIZE, '\0');
    unsigned size = 0;
    if (algorithm != nullptr) {
        X509_digest(certificate, algorithm, reinterpret_cast<unsigned char*>(digest.data()), &size);
    }
    digest.resize(size);
    return digest;
}

int select_protocol(SSL* /*ssl*/, const unsigned char** chosen, unsigned char* chosen_size,
                    const unsigned char* offered, unsigned offered_size, void* /*data*/) {
    static constexpr unsigned char ours[] = "\x0apostgresql";
    const int outcome = SSL_select_next_proto(const_cast<unsigned char**>(chosen), chosen_size, ours,
                                              sizeof ours - 1, offered, offered_size);
    return outcome == OPENSSL_NPN_NEGOTIATED ? SSL_TLSEXT_ERR_OK : SSL_TLSEXT_ERR_ALERT_FATAL;
}

void set_rules(SSL_CTX* context) {
    SSL_CTX_set_min_proto_version(context,
                                  std::max<long>(TLS1_2_VERSION, SSL_CTX_get_min_proto_version(context)));
    // PostgreSQL's protocol has its own framing, so a missing close_notify hides nothing.
    SSL_CTX_set_options(context, SSL_OP_NO_RENEGOTIATION | SSL_OP_NO_TICKET | SSL_OP_NO_COMPRESSION |
                                     SSL_OP_CIPHER_SERVER_PREFERENCE | SSL_OP_IGNORE_UNEXPECTED_EOF);
    SSL_CTX_set_num_tickets(context, 0);
    SSL_CTX_set_session_cache_mode(context, SSL_SESS_CACHE_OFF);
    SSL_CTX_set_mode(context, SSL_MODE_RELEASE_BUFFERS);
    SSL_CTX_set_read_ahead(context, 1);
    SSL_CTX_set_default_read_buffer_len(context, 64 << 10);
    SSL_CTX_set_ciphersuites(context,
                             "TLS_AES_128_GCM_SHA256:TLS_AES_256_GCM_SHA384:TLS_CHACHA20_POLY1305_SHA256");
    SSL_CTX_set_cipher_list(context, "ECDHE+AES128+AESGCM:ECDHE+AESGCM:ECDHE+CHACHA20");
    SSL_CTX_set_alpn_select_cb(context, select_protocol, nullptr);
}

} // namespace

TlsContext::TlsContext(const config::Tls& settings)
    : native_{SSL_CTX_new(TLS_server_method()), SSL_CTX_free} {
    require(native_ != nullptr, "OpenSSL can serve TLS");
    ERR_clear_error();
    set_rules(native_.get());
    use_certificates(native_.get(), settings);
    use_key(native_.get(), settings);
    channel_binding_ = server_end_point(SSL_CTX_get0_certificate(native_.get()));
}

} // namespace notifyd::access

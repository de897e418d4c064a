#include "daemon/access/tls.hpp"
#include "libcore/base/error.hpp"
#include "tests/unit/catch.hpp"

#include <openssl/ssl.h>
#include <sys/socket.h>
#include <unistd.h>

#include <array>
#include <random>

using namespace notifyd;
using namespace notifyd::access;
using Status = IoResult::Status;

namespace {

template <class Write>
std::string pem_of(Write write) {
    const std::unique_ptr<BIO, decltype(&BIO_free)> memory{BIO_new(BIO_s_mem()), BIO_free};
    write(memory.get());
    char* text = nullptr;
    const long size = BIO_get_mem_data(memory.get(), &text);
    return {text, static_cast<std::size_t>(size)};
}

config::Tls self_signed() {
    const std::unique_ptr<EVP_PKEY, decltype(&EVP_PKEY_free)> key{
        EVP_PKEY_Q_keygen(nullptr, nullptr, "EC", "P-256"), EVP_PKEY_free};
    const std::unique_ptr<X509, decltype(&X509_free)> certificate{X509_new(), X509_free};
    X509_gmtime_adj(X509_getm_notBefore(certificate.get()), 0);
    X509_gmtime_adj(X509_getm_notAfter(certificate.get()), 3600);
    X509_set_pubkey(certificate.get(), key.get());
    X509_sign(certificate.get(), key.get(), EVP_sha256());
    return {"a.crt", "a.key", pem_of([&](BIO* out) { PEM_write_bio_X509(out, certificate.get()); }),
            pem_of([&](BIO* out) {
                PEM_write_bio_PrivateKey(out, key.get(), nullptr, nullptr, 0, nullptr, nullptr);
            })};
}

struct SocketPair {
    SocketPair() { ::socketpair(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK, 0, fds.data()); }
    ~SocketPair() {
        ::close(fds[0]);
        ::close(fds[1]);
    }
    std::array<int, 2> fds{};
};

/// A TlsStream, with OpenSSL's own client at the other end.
struct Pair : SocketPair {
    explicit Pair(bool direct = false) : server{std::make_shared<TlsContext>(self_signed()), fds[0], direct} {
        SSL_set_fd(client.get(), fds[1]);
    }

    Status handshake(std::string_view alpn = {}) {
        SSL_set_alpn_protos(client.get(), reinterpret_cast<const unsigned char*>(alpn.data()), alpn.size());
        Status status = Status::want_read;
        for (int turn = 0; turn < 10 && status == Status::want_read; ++turn) {
            SSL_connect(client.get());
            status = server.handshake().status;
        }
        return status;
    }

    std::string client_read(std::size_t most) const {
        std::string text(most, '\0');
        text.resize(static_cast<std::size_t>(
            std::max(0, SSL_read(client.get(), text.data(), static_cast<int>(most)))));
        return text;
    }

    std::unique_ptr<SSL_CTX, decltype(&SSL_CTX_free)> context{SSL_CTX_new(TLS_client_method()), SSL_CTX_free};
    std::unique_ptr<SSL, decltype(&SSL_free)> client{SSL_new(context.get()), SSL_free};
    TlsStream server;
};

std::string problem_with(const config::Tls& settings) {
    try {
        const TlsContext context{settings};
    } catch (const Error& error) {
        return error.message;
    }
    return "none";
}

} // namespace

TEST_CASE("direct TLS needs ALPN, and another protocol is always refused") {
    CHECK(Pair{false}.handshake() == Status::ok);
    CHECK(Pair{true}.handshake() == Status::closed);
    CHECK(Pair{true}.handshake("\x02h2\x0apostgresql") == Status::ok);
    CHECK(Pair{false}.handshake("\x02h2") == Status::closed);
}

TEST_CASE("a bad certificate or key is refused by its file's name") {
    const config::Tls good = self_signed();
    const auto with = [](const std::string& certificate, const std::string& key) {
        return problem_with({"a.crt", "a.key", certificate, key});
    };
    CHECK(with(good.certificate_pem + self_signed().certificate_pem, good.key_pem) == "none");
    CHECK(with(good.key_pem + good.certificate_pem, good.key_pem + good.certificate_pem) == "none");
    CHECK(with("", good.key_pem).starts_with("TLS certificate \"a.crt\" holds no"));
    CHECK(with(good.certificate_pem + good.certificate_pem.substr(0, 99), good.key_pem)
              .starts_with("TLS certificate"));
    CHECK(with(good.certificate_pem, good.certificate_pem).starts_with("TLS key \"a.key\" holds no"));
    CHECK(with(good.certificate_pem, self_signed().key_pem).starts_with("TLS key \"a.key\" does not belong"));
}

TEST_CASE("whatever write has taken reaches a slow reader once and in order") {
    std::mt19937 random{3};
    Pair pair;
    REQUIRE(pair.handshake() == Status::ok);
    int short_writes = 0;
    for (int round = 0; round < 60; ++round) {
        std::string sent(1 + random() % (round % 2 == 0 ? 600'000 : 100), '\0');
        std::ranges::generate(sent, [&] { return static_cast<char>(random()); });
        std::string received;
        for (std::string rest = sent; !rest.empty(); received += pair.client_read(1 + random() % 20'000)) {
            const IoResult result = pair.server.write(rest);
            REQUIRE(result.status == (result.bytes > 0 ? Status::ok : Status::want_write));
            short_writes += result.bytes < rest.size() ? 1 : 0;
            rest = rest.substr(result.bytes);
        }
        for (std::string more = "."; !more.empty(); received += more) {
            more = pair.client_read(20'000);
        }
        REQUIRE((received == sent));
    }
    CHECK(short_writes > 0);
}

TEST_CASE("one read takes many records, and says when it has held some back") {
    Pair pair;
    REQUIRE(pair.handshake() == Status::ok);
    for (int record = 0; record < 50; ++record) {
        SSL_write(pair.client.get(), "0123456789", 10);
    }
    std::array<char, 305> room{};
    CHECK(pair.server.read(room).bytes == 305);
    CHECK(pair.server.has_buffered_input());
    CHECK(pair.server.read(room).bytes == 195);
    CHECK_FALSE(pair.server.has_buffered_input());
    CHECK(pair.server.read(room).status == Status::want_read);
}

TEST_CASE("part of a record is not buffered input, or the caller would spin") {
    Pair pair;
    REQUIRE(pair.handshake() == Status::ok);
    REQUIRE(::write(pair.fds[1], "\x17\x03\x03\x01\x00xx", 7) == 7);
    std::array<char, 100> room{};
    CHECK(pair.server.read(room).status == Status::want_read);
    CHECK_FALSE(pair.server.has_buffered_input());
}

TEST_CASE("the bytes before a close are read, and then the close") {
    const bool politely = GENERATE(true, false);
    Pair pair;
    REQUIRE(pair.handshake() == Status::ok);
    SSL_write(pair.client.get(), "last", 4);
    politely ? SSL_shutdown(pair.client.get()) : ::shutdown(pair.fds[1], SHUT_RDWR);
    std::array<char, 100> room{};
    CHECK(pair.server.read(room).bytes == 4);
    CHECK(pair.server.has_buffered_input() == politely);
    CHECK(pair.server.read(room).status == Status::closed);
    CHECK(pair.server.failure().empty());
    CHECK(pair.server.write("late").status == (politely ? Status::ok : Status::closed));
}

TEST_CASE("one stream's failure does not touch the next") {
    Pair broken;
    Pair sound;
    REQUIRE(sound.handshake() == Status::ok);
    REQUIRE(::write(broken.fds[1], "GET / HTTP/1.1\r\n", 16) == 16);
    CHECK(broken.server.handshake().status == Status::closed);
    CHECK_FALSE(broken.server.failure().empty());
    std::array<char, 100> room{};
    CHECK(sound.server.read(room).status == Status::want_read);
    CHECK(sound.server.write("fine").bytes == 4);
    CHECK(sound.client_read(100) == "fine");
}

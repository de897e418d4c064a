#include "libcore/base/buffer.hpp"
#include "libcore/base/hash.hpp"
#include "libcore/base/text.hpp"
#include "tests/unit/catch.hpp"

#include <array>
#include <openssl/evp.h>
#include <random>

using namespace notifyd;

TEST_CASE("the keyed hash is OpenSSL's SipHash-1-3") {
    const HashKey key{0x0706050403020100, 0x0f0e0d0c0b0a0908};
    unsigned compression_rounds = 1;
    unsigned final_rounds = 3;
    std::size_t size = 8;
    const std::array parameters{OSSL_PARAM_construct_uint("c-rounds", &compression_rounds),
                                OSSL_PARAM_construct_uint("d-rounds", &final_rounds),
                                OSSL_PARAM_construct_size_t("size", &size), OSSL_PARAM_construct_end()};
    for (std::string text; text.size() < 40; text += static_cast<char>(200 + text.size())) {
        std::uint64_t expected = 0;
        REQUIRE(EVP_Q_mac(nullptr, "SIPHASH", nullptr, nullptr, parameters.data(), &key, sizeof key,
                          reinterpret_cast<const unsigned char*>(text.data()), text.size(),
                          reinterpret_cast<unsigned char*>(&expected), sizeof expected, nullptr) != nullptr);
        CHECK(keyed_hash(key, text) == expected);
    }
}

TEST_CASE("a buffer behaves as a string does") {
    std::mt19937 random{1};
    Buffer buffer;
    std::string model;
    for (int step = 0; step < 5000; ++step) {
        const std::string bytes(random() % 100, static_cast<char>(step));
        buffer.append(bytes);
        model += bytes;
        const std::size_t taken = std::min<std::size_t>(model.size(), random() % 102);
        buffer.consume(taken);
        model.erase(0, taken);
        REQUIRE(std::string{buffer.view()} == model);
    }
}

TEST_CASE("printable text cannot forge a line or steer a terminal") {
    CHECK(printable("naïve 日本") == "naïve 日本");
    CHECK(printable("a\nb\\n\x1b[2J") == R"(a\nb\\n\x1b[2J)");
    CHECK(printable("\xc2\x9b \xff \xe6\x97") == R"(\xc2\x9b \xff \xe6\x97)");
    CHECK(std::string{clip_utf8("aé", 2)} == "a");
}

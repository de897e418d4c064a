#include "libcore/base/hash.hpp"

#include "libcore/base/random.hpp"

#include <bit>
#include <cstring>

namespace notifyd {
namespace {

struct SipState {
    std::uint64_t a, b, c, d;

    void round() {
        a += b;
        c += d;
        b = std::rotl(b, 13) ^ a;
        d = std::rotl(d, 16) ^ c;
        a = std::rotl(a, 32) + d;
        c += b;
        b = std::rotl(b, 17) ^ c;
        d = std::rotl(d, 21) ^ a;
        c = std::rotl(c, 32);
    }
    void absorb(std::uint64_t word) {
        d ^= word;
        round();
        a ^= word;
    }
};

} // namespace

std::uint64_t keyed_hash(HashKey key, std::string_view bytes) {
    SipState state{key.low ^ 0x736f6d6570736575, key.high ^ 0x646f72616e646f6d, key.low ^ 0x6c7967656e657261,
                   key.high ^ 0x7465646279746573};
    std::uint64_t last = std::uint64_t{bytes.size()} << 56;
    for (; bytes.size() >= 8; bytes.remove_prefix(8)) {
        std::uint64_t word = 0;
        std::memcpy(&word, bytes.data(), 8);
        state.absorb(word);
    }
    for (std::size_t i = 0; i < bytes.size(); ++i) {
        last |= std::uint64_t{static_cast<unsigned char>(bytes[i])} << (8 * i);
    }
    state.absorb(last);
    state.c ^= 0xff;
    state.round();
    state.round();
    state.round();
    return state.a ^ state.b ^ state.c ^ state.d;
}

std::size_t NameHash::operator()(std::string_view name) const {
    static const auto key = random_value<HashKey>();
    return keyed_hash(key, name);
}

} // namespace notifyd

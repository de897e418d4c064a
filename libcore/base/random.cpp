#include "libcore/base/random.hpp"

#include "libcore/base/require.hpp"

#include <openssl/rand.h>

namespace notifyd {

void fill_random(void* bytes, std::size_t size) {
    require(RAND_bytes(static_cast<unsigned char*>(bytes), static_cast<int>(size)) == 1,
            "the system has random bytes");
}

} // namespace notifyd

#include "libcore/base/require.hpp"

#include <cstdio>
#include <cstdlib>

namespace notifyd {

void abort_on_bug(const char* invariant) {
    std::fprintf(stderr, "notifyd: internal error, this does not hold: %s\n", invariant);
    std::abort();
}

} // namespace notifyd

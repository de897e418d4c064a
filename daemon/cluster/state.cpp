#include "daemon/cluster/state.hpp"

#include "libcore/base/random.hpp"
#include "libcore/base/text.hpp"
#include "libcore/os/clock.hpp"

namespace notifyd::cluster {

State::State(std::size_t memory_bytes, const std::string& directory)
    : memory_{sizeof(Shared), memory_bytes, os::HugePages::off},
      shared_{new(memory_.fixed()) Shared{.id = random_value<std::uint64_t>(),
                                          .started_us = static_cast<std::uint64_t>(os::unix_time_us()),
                                          .started_monotonic_ns = os::monotonic_ns()}} {
    const std::string action =
        "cannot create the cluster's backlog in state_directory " + printable(directory);
    if (!file_.open(directory)) {
        os::throw_errno(action);
    }
}

} // namespace notifyd::cluster

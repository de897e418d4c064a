#include "daemon/supervisor/service_manager.hpp"

#include <cstdint>
#include <string>
#include <systemd/sd-daemon.h>

namespace notifyd::supervisor {

ServiceManager::ServiceManager() {
    if (std::uint64_t us = 0; ::sd_watchdog_enabled(0, &us) > 0) {
        watchdog_ = std::chrono::microseconds{us};
    }
}

void ServiceManager::ready() const {
    ::sd_notify(0, "READY=1");
}

void ServiceManager::reloading() const {
    // Type=notify-reload wants the time, to tell this reload from an earlier one.
    const auto now = std::chrono::steady_clock::now().time_since_epoch() / std::chrono::microseconds{1};
    ::sd_notify(0, ("RELOADING=1\nMONOTONIC_USEC=" + std::to_string(now)).c_str());
}

void ServiceManager::stopping() const {
    ::sd_notify(0, "STOPPING=1");
}

void ServiceManager::alive() {
    const auto now = std::chrono::steady_clock::now();
    if (watchdog_.count() != 0 && now - fed_ >= watchdog_ / 4) {
        fed_ = now;
        ::sd_notify(0, "WATCHDOG=1");
    }
}

} // namespace notifyd::supervisor

#pragma once

#include <chrono>

namespace notifyd::supervisor {

/// What systemd is told. With no systemd, nothing happens.
class ServiceManager {
public:
    ServiceManager();

    void ready() const;
    void reloading() const;
    void stopping() const;
    /// Call it often; it feeds the watchdog when that is due.
    void alive();

private:
    std::chrono::microseconds watchdog_{0};
    std::chrono::steady_clock::time_point fed_;
};

} // namespace notifyd::supervisor

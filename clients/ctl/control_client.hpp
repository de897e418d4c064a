#pragma once

#include <nlohmann/json_fwd.hpp>

#include <string>

namespace notifyd::ctl {

/// Asks a daemon through its control socket. Every failure is a Fault.
class ControlClient {
public:
    /// With an empty path it looks for the daemon.
    explicit ControlClient(std::string path);

    /// The result of one request.
    [[nodiscard]] nlohmann::json ask(const nlohmann::json& request) const;

private:
    std::string exchange(const std::string& line) const;
    [[noreturn]] void fail(const char* action) const;

    std::string path_;
};

} // namespace notifyd::ctl

#pragma once

#include <nlohmann/json.hpp>

#include <deque>
#include <string>
#include <string_view>

namespace notifyd::ctl {

/// The daemon's answers to these commands, at one time.
struct Sample {
    nlohmann::json stats;
    nlohmann::json status;
    nlohmann::json queue;
    nlohmann::json clients;
};

/// What `top` shows. It does no I/O and reads no clock: rates go by the daemon's uptime.
class Dashboard {
public:
    void add(Sample sample);

    /// Needs a sample.
    [[nodiscard]] std::string render(std::size_t columns, std::size_t rows) const;

private:
    std::string heading() const;
    std::string rates(std::size_t columns) const;
    std::string shares() const;
    std::string furthest_behind() const;
    double latest_rate(std::string_view counter) const;

    Sample latest_;
    std::deque<nlohmann::json> rates_; ///< For each interval, the growth of every number a second.
};

} // namespace notifyd::ctl

#include "clients/bench/commands.hpp"
#include "clients/bench/report.hpp"
#include "clients/bench/traffic.hpp"

#include <fmt/format.h>

#include <thread>

namespace notifyd::bench {

void measure_connecting(const Session& session, const ConnectPlan& plan) {
    const std::unique_ptr<Driver> driver = make_driver(session.url);
    Progress progress{session};
    std::vector<ConnectReport> reports;
    std::vector<std::unique_ptr<Link>> links;
    double last_s = 0;
    step_in(session);
    for (const std::size_t clients : plan.clients) {
        std::vector<double>& runs = reports.emplace_back(ConnectReport{clients}).seconds;
        while (runs.size() < plan.repeats) {
            if (!links.empty()) {
                // No protocol says when a server has finished with closed connections: give it time.
                links.clear();
                std::this_thread::sleep_for(std::chrono::duration<double>{0.1 + last_s / 2});
            }
            const Nanoseconds start = now();
            while (links.size() < clients) {
                const std::string channel = channel_name(NameKind::idle, links.size());
                exchange(*driver, *links.emplace_back(driver->connect()), driver->listen({&channel, 1}),
                         session.timeout_s);
                if (progress.due(now())) {
                    progress.show(
                        fmt::format("run {}: {} of {} clients", runs.size() + 1, links.size(), clients));
                }
            }
            last_s = runs.emplace_back(to_seconds(now() - start));
        }
    }
    progress.clear();
    print(session, reports);
    step_out(session);
}

} // namespace notifyd::bench

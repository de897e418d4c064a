#include "daemon/supervisor/roles.hpp"

#include "daemon/cluster/run.hpp"
#include "daemon/metrics/run.hpp"
#include "daemon/relay/coverage.hpp"
#include "daemon/relay/run.hpp"
#include "daemon/worker/run.hpp"

namespace notifyd::supervisor {
namespace {

std::vector<int> sockets_for(const std::vector<Listener>& listeners, unsigned worker) {
    std::vector<int> sockets;
    sockets.reserve(listeners.size());
    for (const Listener& listener : listeners) {
        sockets.push_back(listener.socket_for(worker));
    }
    return sockets;
}

Role cluster_role(const config::Config& config) {
    const cluster::Role helper{config};
    return {.kind = "cluster",
            .name = "cluster",
            .run = std::bind_front(&cluster::Role::run, helper),
            .files = {helper.file()},
            .time_to_stop = cluster::Role::longest_flush + std::chrono::seconds{5},
            .prepare = std::bind_front(&cluster::Role::prepare, helper)};
}

} // namespace

std::vector<Role> list_roles(const config::Config& config, const std::vector<Listener>& clients,
                             const std::vector<Listener>& metrics) {
    std::vector<Role> roles;
    roles.reserve(config.workers);
    for (unsigned index = 0; index < config.workers; ++index) {
        roles.push_back(
            {"worker", "worker " + std::to_string(index), worker::run, true, sockets_for(clients, index)});
    }
    for (const config::Relay& settings : config.relays) {
        roles.push_back({"relay", relay::process_name(settings),
                         [settings](child::Context& context) { return relay::run(context, settings); }});
    }
    if (config.cluster) {
        roles.push_back(cluster_role(config));
    }
    if (!metrics.empty()) {
        roles.push_back({"metrics", "metrics", metrics::run, false, sockets_for(metrics, 0)});
    }
    return roles;
}

} // namespace notifyd::supervisor

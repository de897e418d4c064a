#include "clients/bench/cast.hpp"

#include "clients/bench/report.hpp"

#include <fmt/format.h>

namespace notifyd::bench {
namespace {

constexpr std::size_t names_per_request = 1000;
constexpr std::uint32_t worker_bits = 0x7f'ffff; ///< Of a session's id; modulo the number of workers.

std::vector<std::string> channels_of(const Workload& workload, std::size_t group) {
    std::vector<std::string> names;
    const std::size_t end = std::min(workload.channels, (group + 1) * workload.channels_per_listener);
    for (std::size_t channel = group * workload.channels_per_listener; channel < end; ++channel) {
        names.push_back(channel_name(NameKind::busy, channel));
    }
    return names;
}

class Connector {
public:
    Connector(Run& run, const Session& session)
        : driver_{run.driver}, workload_{run.workload}, timeout_s_{session.timeout_s}, progress_{session} {
        if (!session.publish_url.empty()) {
            if (!session.url.starts_with("postgres")) {
                throw std::runtime_error{"--publish-to needs a postgresql:// URL for the listeners too"};
            }
            upstream_ = make_postgres_driver(session.publish_url);
        }
    }

    std::unique_ptr<Link> anywhere(const Request& first) { return connect(driver_, first); }

    std::unique_ptr<Link> connect(Driver& driver, const Request& first) {
        if (progress_.due(now())) {
            progress_.show(fmt::format("{} connections made", connections_));
        }
        ++connections_;
        std::unique_ptr<Link> link = driver.connect();
        exchange(driver, *link, first, timeout_s_);
        return link;
    }

    std::unique_ptr<Link> publisher() {
        const Request first = driver_.prepare(workload_.mode);
        return upstream_ ? connect(*upstream_, first) : placed(0, first);
    }

    std::unique_ptr<Link> unsubscribed_listener() {
        return placed(workload_.placement == Placement::different ? 1 : 0,
                      workload_.positions ? driver_.show_positions() : Request{});
    }

    std::unique_ptr<Link> listener(std::size_t group) {
        std::unique_ptr<Link> link = unsubscribed_listener();
        std::vector<std::string> names = channels_of(workload_, group);
        while (names.size() < workload_.prefixes) {
            names.push_back(channel_name(NameKind::prefix, names.size()));
        }
        for (Names rest = names; !rest.empty();) {
            const Names some = rest.first(std::min(rest.size(), names_per_request));
            exchange(driver_, *link,
                     workload_.prefixes > 0 ? driver_.listen_to_prefixes(some) : driver_.listen(some),
                     timeout_s_);
            rest = rest.subspan(some.size());
        }
        return link;
    }

private:
    /// The kernel picks the worker, so connect until it picks this one.
    std::unique_ptr<Link> placed(std::uint32_t worker, const Request& first) {
        for (std::uint32_t attempt = 0; attempt < 100 * workload_.workers; ++attempt) {
            std::unique_ptr<Link> link = anywhere(first);
            if (workload_.placement == Placement::any ||
                (link->backend_id != 0 && (link->backend_id & worker_bits) % workload_.workers == worker)) {
                return link;
            }
        }
        throw std::runtime_error{"--placement needs notifyd, and its number of workers as --workers"};
    }

    Driver& driver_;
    std::unique_ptr<Driver> upstream_; ///< Where publishers connect, if elsewhere.
    const Workload& workload_;
    double timeout_s_;
    Progress progress_;
    std::size_t connections_ = 0;
};

} // namespace

Cast::Cast(Run& run, const Session& session) {
    const Workload& workload = run.workload;
    Connector connector{run, session};
    const std::string position = workload.resuming > 0 ? run.driver.position() : "";
    for (std::size_t group = 0; group < workload.groups(); ++group) {
        for (std::size_t count = 0; count < workload.listeners + workload.stuck; ++count) {
            (count < workload.listeners ? listeners : latecomers)
                .emplace_back(run, connector.listener(group), group);
        }
        for (std::size_t count = 0; count < workload.resuming; ++count) {
            // It stays queued until the listener joins the event loop.
            Link& link = latecomers.emplace_back(run, connector.unsubscribed_listener(), group).link();
            link.queue(run.driver.resume(channels_of(workload, group), position).bytes);
        }
    }
    for (std::size_t count = 0; count < workload.idle; ++count) {
        const std::string channel = channel_name(NameKind::idle, count);
        idle.emplace_back(run, connector.anywhere(run.driver.listen({&channel, 1})), 0);
    }
    for (std::size_t count = 0; count < workload.churners; ++count) {
        churners.emplace_back(run, connector.anywhere({})).queue_next();
    }
    const std::span<const Destination> all = run.destinations;
    const std::size_t share = workload.timed ? 1 : all.size();
    for (std::size_t first = 0; first < all.size(); first += share) {
        for (std::size_t id = 0; id < workload.publishers; ++id) {
            publishers.emplace_back(run, connector.publisher(), id, all.subspan(first, share));
        }
    }
}

} // namespace notifyd::bench

#include "config/value.hpp"
#include "daemon/supervisor/merge.hpp"
#include "daemon/supervisor/queue_report.hpp"
#include "daemon/supervisor/supervisor.hpp"

#include <algorithm>
#include <spdlog/spdlog.h>

namespace notifyd::supervisor {
namespace {

using control::Failure;
using nlohmann::json;

double seconds_since(std::chrono::steady_clock::time_point then) {
    return static_cast<double>((std::chrono::steady_clock::now() - then) / Milliseconds{1}) / 1000;
}

std::vector<std::string> addresses_of(const std::vector<Listener>& listeners) {
    std::vector<std::string> addresses;
    std::ranges::transform(listeners, std::back_inserter(addresses), &Listener::address);
    return addresses;
}

std::size_t limit_of(const json& arguments) {
    return arguments.value("limit", control::default_limit);
}

/// Asks every worker. The result says which did not answer, since it then lacks their share.
void gather(Children& children, std::string_view command, const json& arguments,
            std::function<json(std::vector<json>)> merge, const Respond& respond) {
    children.ask(Children::Group::workers, command, arguments,
                 [merge = std::move(merge), respond](Children::Answers answers) {
                     std::vector<json> shares;
                     std::vector<unsigned> unanswered;
                     for (auto& [index, answer] : answers) {
                         if (answer.is_null()) {
                             unanswered.push_back(index);
                         } else {
                             shares.push_back(std::move(answer));
                         }
                     }
                     json result = merge(std::move(shares));
                     result["unanswered"] = unanswered;
                     respond(std::move(result));
                 });
}

} // namespace

Execute Supervisor::executor() {
    static const std::map<std::string, void (Supervisor::*)(Arguments, const Respond&)> handlers{
        {"status", &Supervisor::on_status},
        {"stats", &Supervisor::on_stats},
        {"reset-stats", &Supervisor::on_reset_stats},
        {"workers", &Supervisor::on_workers},
        {"clients", &Supervisor::on_clients},
        {"channels", &Supervisor::on_channels},
        {"queue", &Supervisor::on_queue},
        {"config", &Supervisor::on_config},
        {"reload", &Supervisor::on_reload},
        {"log-level", &Supervisor::on_log_level},
        {"terminate", &Supervisor::on_terminate},
        {"shutdown", &Supervisor::on_shutdown},
        {"help", &Supervisor::on_help},
    };
    return [this](const std::string& command, Arguments arguments, const Respond& respond) {
        (this->*handlers.at(command))(arguments, respond);
    };
}

json Supervisor::vital_signs() const {
    json signs = report_gauges(queue_);
    signs["uptime_seconds"] = seconds_since(started_);
    signs["workers"] = config_.workers;
    signs["workers_running"] = std::ranges::count_if(
        children_.all(), [](const ChildProcess& child) { return child.role().is_worker() && child.ready(); });
    std::uint64_t restarts = 0;
    for (const ChildProcess& child : children_.all()) {
        restarts += child.restarts();
    }
    signs["restarts"] = restarts;
    return signs;
}

void Supervisor::on_status(Arguments, const Respond& respond) {
    children_.ask(Children::Group::helpers, "status", json::object(),
                  [this, respond](Children::Answers answers) {
                      json helpers = json::array();
                      bool healthy = children_.workers_ready();
                      for (const ChildProcess& child : children_.all()) {
                          if (!child.role().is_worker()) {
                              json row = child.describe();
                              const json& detail = row["detail"] = answers[child.index()];
                              row["healthy"] = detail.is_object() && detail.value("healthy", true);
                              healthy = healthy && row["healthy"];
                              helpers.push_back(std::move(row));
                          }
                      }
                      json status = vital_signs();
                      status.update({{"version", NOTIFYD_VERSION},
                                     {"pid", ::getpid()},
                                     {"state", stopping_ ? "stopping"
                                               : !ready_ ? "starting"
                                               : healthy ? "running"
                                                         : "degraded"},
                                     {"listen", addresses_of(listeners_)},
                                     {"metrics_listen", addresses_of(metrics_listeners_)},
                                     {"control_socket", control_.path()},
                                     {"config_file", sources_.file.empty() ? json{} : json(sources_.file)},
                                     {"needs_restart", needs_restart_},
                                     {"reload_error", reload_error_ ? json(*reload_error_) : json{}},
                                     {"helpers", helpers}});
                      respond(std::move(status));
                  });
}

void Supervisor::on_stats(Arguments, const Respond& respond) {
    json stats = vital_signs();
    stats.update(report_counters(queue_));
    respond(std::move(stats));
}

void Supervisor::on_reset_stats(Arguments, const Respond& respond) {
    queue_.reset_counters();
    respond(json::object());
}

void Supervisor::on_workers(Arguments, const Respond& respond) {
    json result{{"workers", json::array()}, {"helpers", json::array()}};
    for (const ChildProcess& child : children_.all()) {
        json row = child.describe();
        if (child.role().uses_queue) {
            row.update(report_process(queue_, child.index()));
        }
        result[child.role().is_worker() ? "workers" : "helpers"].push_back(std::move(row));
    }
    respond(std::move(result));
}

void Supervisor::on_clients(Arguments arguments, const Respond& respond) {
    json asked = arguments;
    const std::size_t limit = asked["limit"] = limit_of(arguments);
    gather(
        children_, "clients", asked, [limit](auto shares) { return merge_clients(std::move(shares), limit); },
        respond);
}

void Supervisor::on_channels(Arguments arguments, const Respond& respond) {
    gather(
        children_, "channels", json::object(),
        [arguments](auto shares) {
            return merge_channels(std::move(shares), arguments, limit_of(arguments));
        },
        respond);
}

void Supervisor::on_queue(Arguments, const Respond& respond) {
    respond(report_queue(queue_));
}

void Supervisor::on_config(Arguments, const Respond& respond) {
    json shown = config::describe(config_);
    shown["control_socket"] = control_.path();
    respond(std::move(shown));
}

void Supervisor::on_reload(Arguments, const Respond& respond) {
    reload(respond);
}

void Supervisor::on_log_level(Arguments arguments, const Respond& respond) {
    if (arguments.contains("level")) {
        const auto settings = config::top_level_settings();
        const config::Rule& rule = std::ranges::find(settings, "log_level", &config::Setting::key)->rule;
        config::Config changed = config_;
        try {
            changed.log_level = config::read_value(rule, arguments["level"], "level");
        } catch (const config::Invalid& error) {
            respond(Failure{"bad_argument", error.what()});
            return;
        }
        adopt(std::move(changed));
    }
    respond(json{{"level", config_.log_level}});
}

void Supervisor::on_terminate(Arguments arguments, const Respond& respond) {
    const std::uint64_t pid = arguments.at("pid");
    children_.ask(Children::Group::workers, "terminate", arguments, [pid, respond](const auto& answers) {
        Failure failure{"not_found", fmt::format("no client has the pid {}", pid)};
        for (const auto& [index, answer] : answers) {
            if (answer.is_null()) {
                failure = {"unavailable", fmt::format("worker {} did not answer", index)};
            } else if (answer.at("found")) {
                spdlog::info("terminated client {} on the control socket's command", pid);
                respond(json{{"pid", pid}});
                return;
            }
        }
        respond(failure);
    });
}

void Supervisor::on_shutdown(Arguments, const Respond& respond) {
    respond(json::object());
    stop("the control socket's command");
}

void Supervisor::on_help(Arguments, const Respond& respond) {
    respond(control::describe_commands());
}

} // namespace notifyd::supervisor

#include "config/load.hpp"

#include "config/file.hpp"
#include "config/json.hpp"
#include "config/value.hpp"
#include "libcore/base/text.hpp"

#include <algorithm>
#include <cstring>
#include <fmt/format.h>
#include <fstream>
#include <nlohmann/json.hpp>
#include <sched.h>
#include <sstream>
#include <unistd.h>

namespace notifyd::config {
namespace {

using nlohmann::json;

std::string variable(const std::string& name) {
    const char* value = std::getenv(name.c_str());
    return value != nullptr ? value : "";
}

/// Lists are separated by commas or spaces, and add up; of other values the last one counts.
json from_words(const Rule& rule, const std::vector<std::string>& words) {
    if (!rule.is_list()) {
        return words.back();
    }
    json items = json::array();
    for (std::string word : words) {
        std::ranges::replace(word, ',', ' ');
        std::istringstream stream{word};
        for (std::string item; stream >> item;) {
            items.push_back(item);
        }
    }
    return items;
}

void apply_overrides(json& document, const Sources& sources) {
    for (const auto& [key, rule, help, applies] : top_level_settings()) {
        if (const auto flag = sources.flags.find(key); flag != sources.flags.end()) {
            document[key] = read_value(rule, from_words(rule, flag->second), flag_name(key));
        } else if (const std::string value = variable(variable_name(key)); !value.empty()) {
            document[key] = read_value(rule, from_words(rule, {value}), variable_name(key));
        }
    }
}

/// The affinity mask, cut down to a container's CPU quota.
std::uint64_t usable_cpus() {
    cpu_set_t mask;
    std::uint64_t cpus = ::sched_getaffinity(0, sizeof mask, &mask) == 0 ? CPU_COUNT(&mask) : max_workers;
    std::uint64_t quota = 0;
    std::uint64_t period = 0;
    if (std::ifstream{"/sys/fs/cgroup/cpu.max"} >> quota >> period && period != 0) {
        cpus = std::min(cpus, (quota + period - 1) / period);
    }
    return std::clamp<std::uint64_t>(cpus, 1, max_workers);
}

void settle_state_directory(std::string& directory) {
    if (directory.empty()) {
        const std::string from_systemd = variable("STATE_DIRECTORY");
        directory = from_systemd.empty() ? "/var/tmp" : from_systemd.substr(0, from_systemd.find(':'));
    } else if (::access((directory + "/.").c_str(), W_OK) != 0) {
        throw Invalid{fmt::format("state_directory: cannot write in {}: {}", printable(directory),
                                  std::strerror(errno))};
    }
}

json show_entry(std::span<const Setting> settings, const json& entry) {
    json shown = json::object();
    for (const Setting& setting : settings) {
        shown[setting.key] = show_value(setting.rule, entry.at(setting.key));
    }
    return shown;
}

} // namespace

Config load(const Sources& sources) {
    json document = sources.file.empty() ? json::object() : parse_file(read_file(sources.file), sources.file);
    apply_overrides(document, sources);
    auto config = document.get<Config>();
    if (config.workers == 0) {
        config.workers = usable_cpus();
    }
    settle_state_directory(config.state_directory);
    if (config.tls) {
        config.tls->certificate_pem = read_file(config.tls->certificate);
        config.tls->key_pem = read_file(config.tls->key);
    }
    return config;
}

std::string flag_name(std::string_view key) {
    std::string name = "--" + std::string{key};
    std::ranges::replace(name, '_', '-');
    return name;
}

std::string variable_name(std::string_view key) {
    std::string name = "NOTIFYD_" + std::string{key};
    std::ranges::transform(name, name.begin(), [](unsigned char byte) { return std::toupper(byte); });
    return name;
}

void check_remote_access(const Config& config, std::string_view address) {
    if (config.users.empty() && !config.allow_remote_without_password) {
        throw Invalid{fmt::format("refusing to serve {}, which is not loopback, with no passwords: add a "
                                  "[[user]] to the settings file (see notifyctl hash-password), or set "
                                  "allow_remote_without_password to let anyone in",
                                  address)};
    }
    if (!config.tls && !config.allow_remote_without_tls) {
        throw Invalid{
            fmt::format("refusing to serve {}, which is not loopback, without TLS: add [tls] with a "
                        "certificate and key to the settings file, or set allow_remote_without_tls "
                        "to send traffic unencrypted",
                        address)};
    }
}

Reload plan_reload(const Config& running, const Config& fresh, std::uint64_t connection_slots) {
    Reload plan;
    const json before = running;
    json after = fresh;
    const auto compare = [&](std::string_view key, Applies applies) {
        if (before.at(key) == after.at(key)) {
            return;
        }
        if (applies == Applies::on_reload) {
            plan.applied.emplace_back(key);
        } else {
            plan.needs_restart.emplace_back(key);
            after[key] = before.at(key);
        }
    };
    for (const Setting& setting : top_level_settings()) {
        const bool outgrown = setting.key == "max_connections" && fresh.max_connections > connection_slots;
        compare(setting.key, outgrown ? Applies::on_restart : setting.applies);
    }
    for (const Table& table : tables()) {
        compare(table.name, table.applies);
    }
    after.get_to(plan.config);
    return plan;
}

json describe(const Config& config) {
    const json all = config;
    json shown = show_entry(top_level_settings(), all);
    for (const Table& table : tables()) {
        json& value = shown[table.name] = all.at(table.name);
        if (table.repeated) {
            for (json& entry : value) {
                entry = show_entry(table.settings, entry);
            }
        } else if (!value.is_null()) {
            value = show_entry(table.settings, value);
        }
    }
    return shown;
}

} // namespace notifyd::config

#include "daemon/cluster/settings.hpp"

#include "config/file.hpp"
#include "config/settings.hpp"
#include "config/units.hpp"

#include <algorithm>
#include <fmt/format.h>

namespace notifyd::cluster {
namespace {

bool is_url(std::string_view url) {
    if (!url.starts_with("nats://") && !url.starts_with("tls://")) {
        return false;
    }
    url.remove_prefix(url.find('/') + 2);
    const std::string host{url.substr(url.rfind('@') + 1)};
    return url.find_first_of(" \t\r\n") == std::string_view::npos &&
           host.find_first_of("/,") == std::string::npos &&
           (config::parse_address(host) || config::parse_address(host + ":4222"));
}

bool is_name(std::string_view name) {
    return name.size() <= 64 && std::ranges::all_of(name, [](unsigned char byte) {
               return std::isalnum(byte) != 0 || byte == '_' || byte == '-';
           });
}

} // namespace

void check(const config::Cluster& settings) {
    if (const auto bad = std::ranges::find_if_not(settings.nats, is_url); bad != settings.nats.end()) {
        throw config::Invalid{
            fmt::format("[cluster] nats: item {} is not one URL such as nats://HOST:4222 or "
                        "tls://USER:PASSWORD@HOST:4222",
                        bad - settings.nats.begin() + 1)};
    }
    if (!is_name(settings.name)) {
        throw config::Invalid{"[cluster] name: expected up to 64 letters, digits, _ and -"};
    }
    if (settings.tls_certificate.empty() != settings.tls_key.empty()) {
        throw config::Invalid{"[cluster] needs both tls_certificate and tls_key, or neither"};
    }
    for (const std::string& path :
         {settings.credentials, settings.tls_ca, settings.tls_certificate, settings.tls_key}) {
        if (!path.empty()) {
            std::ignore = config::read_file(path);
        }
    }
}

} // namespace notifyd::cluster

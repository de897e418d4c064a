#include "daemon/supervisor/merge.hpp"

#include "config/units.hpp"

#include <algorithm>
#include <map>
#include <nlohmann/json.hpp>

namespace notifyd::supervisor {
namespace {

using nlohmann::json;
using Rows = std::vector<json>;

std::uint64_t number(const json& row, const char* key) {
    return row.at(key).get<std::uint64_t>();
}

const std::string& text(const json& row, const char* key) {
    return row.at(key).get_ref<const std::string&>();
}

/// The first `limit` rows by `key`, which is computed once for each.
Rows first_rows(Rows&& rows, std::size_t limit, const auto& key) {
    std::vector<std::pair<decltype(key(json{})), std::size_t>> order;
    order.reserve(rows.size());
    for (const json& row : rows) {
        order.emplace_back(key(row), order.size());
    }
    std::ranges::sort(order);
    Rows first;
    for (std::size_t i = 0; i < std::min(limit, rows.size()); ++i) {
        first.push_back(std::move(rows[order[i].second]));
    }
    return first;
}

/// One row for each channel, in the order of their names.
Rows combine(std::vector<json>& shares, const char* list, const auto& add) {
    std::map<std::tuple<std::string, std::string, bool>, json> by_name;
    for (json& share : shares) {
        for (json& row : share.at(list)) {
            json& sum = by_name[{text(row, "database"), text(row, "channel"), row.value("prefix", false)}];
            if (sum.is_null()) {
                sum = std::move(row);
            } else {
                add(sum, row);
            }
        }
    }
    Rows rows;
    for (auto& [name, row] : by_name) {
        rows.push_back(std::move(row));
    }
    return rows;
}

void add_listened(json& sum, const json& row) {
    sum["listeners"] = number(sum, "listeners") + number(row, "listeners");
    sum["backlog_bytes"] = number(sum, "backlog_bytes") + number(row, "backlog_bytes");
    // Each worker with a listener sees every notification.
    sum["notifications"] = std::max(number(sum, "notifications"), number(row, "notifications"));
}

void add_unheard(json& sum, const json& row) {
    sum["count"] = number(sum, "count") + number(row, "count");
    sum["seconds_ago"] = std::min(sum.at("seconds_ago"), row.at("seconds_ago"));
}

/// A difference in case within the database is the likelier mistake, so it wins.
void point_out_similar(Rows& unheard, const Rows& listened) {
    std::multimap<std::string, json*> by_folded_name;
    for (json& row : unheard) {
        row["similar"] = nullptr;
        by_folded_name.emplace(config::lower_case(text(row, "channel")), &row);
    }
    for (const json& other : listened) {
        for (auto [match, end] = by_folded_name.equal_range(config::lower_case(text(other, "channel")));
             match != end; ++match) {
            json& row = *match->second;
            const bool same_database = row["database"] == other["database"];
            if (same_database ? row["channel"] != other["channel"] : row["similar"].is_null()) {
                row["similar"] = {{"database", other["database"]}, {"channel", other["channel"]}};
            }
        }
    }
}

void keep_matching(Rows& rows, const json& filter) {
    const std::string prefix = filter.value("prefix", "");
    std::erase_if(rows, [&](const json& row) {
        const auto differs = [&](const char* key) { return filter.contains(key) && filter[key] != row[key]; };
        return differs("database") || differs("channel") || !text(row, "channel").starts_with(prefix);
    });
}

} // namespace

json merge_clients(std::vector<json> shares, std::size_t limit) {
    Rows rows;
    std::uint64_t total = 0;
    for (json& share : shares) {
        total += number(share, "total");
        std::ranges::move(share.at("clients"), std::back_inserter(rows));
    }
    json result{{"total", total}, {"truncated", total > limit}};
    result["clients"] = first_rows(std::move(rows), limit, [](const json& row) {
        return std::pair{~number(row, "owed_bytes"), row.at("pid").get<std::int64_t>()};
    });
    return result;
}

json merge_channels(std::vector<json> shares, const json& filter, std::size_t limit) {
    Rows listened = combine(shares, "channels", add_listened);
    Rows unheard = combine(shares, "unheard", add_unheard);
    point_out_similar(unheard, listened);
    keep_matching(listened, filter);
    keep_matching(unheard, filter);
    json result{{"total", listened.size()},
                {"unheard_total", unheard.size()},
                {"truncated", std::max(listened.size(), unheard.size()) > limit}};
    result["channels"] =
        first_rows(std::move(listened), limit, [](const json& row) { return ~number(row, "listeners"); });
    result["unheard"] = first_rows(std::move(unheard), limit,
                                   [](const json& row) { return row.at("seconds_ago").get<double>(); });
    return result;
}

} // namespace notifyd::supervisor

#include "config/file.hpp"

#include "config/value.hpp"
#include "libcore/base/text.hpp"

#include <algorithm>
#include <cstring>
#include <fmt/format.h>
#include <fstream>
#include <nlohmann/json.hpp>
#include <set>
#include <toml++/toml.h>

namespace notifyd::config {
namespace {

using nlohmann::json;

/// Null for what no setting takes: dates, tables and lists of lists.
json scalar_of(const toml::node& node) {
    switch (node.type()) {
    case toml::node_type::string: return node.as_string()->get();
    case toml::node_type::integer: return node.as_integer()->get();
    case toml::node_type::floating_point: return node.as_floating_point()->get();
    case toml::node_type::boolean: return node.as_boolean()->get();
    default: return {};
    }
}

json value_of(const toml::node& node) {
    if (!node.is_array()) {
        return scalar_of(node);
    }
    json list = json::array();
    for (const toml::node& item : *node.as_array()) {
        list.push_back(scalar_of(item));
    }
    return list;
}

std::string heading(const Table& table) {
    return table.repeated ? fmt::format("[[{}]]", table.name) : fmt::format("[{}]", table.name);
}

/// `table` is null at the top level.
std::string describe_unknown(std::string_view key, const Table* table) {
    const auto top = top_level_settings();
    if (table != nullptr && std::ranges::count(top, key, &Setting::key) != 0) {
        return fmt::format("{} is not a key of {}; move it above the first table", key, heading(*table));
    }
    std::vector<std::string_view> known;
    std::ranges::transform(table != nullptr ? std::span{table->settings} : top, std::back_inserter(known),
                           &Setting::key);
    if (table == nullptr) {
        for (const Table& each : tables()) {
            if (std::ranges::count(each.settings, key, &Setting::key) != 0) {
                return fmt::format("{} is not a top-level key; it belongs under {}", key, heading(each));
            }
            known.push_back(each.name);
        }
    }
    return fmt::format(R"(unknown key "{}"{}; the nearest valid key is "{}")", printable(clip_utf8(key, 80)),
                       table != nullptr ? " in " + heading(*table) : "", nearest(key, known));
}

class Reader {
public:
    explicit Reader(std::filesystem::path path) : path_{std::move(path)} {}

    json read_document(const toml::table& document) const {
        json result = json::object();
        const auto all = tables();
        for (const auto& [key, node] : document) {
            const auto table = std::ranges::find(all, key.str(), &Table::name);
            result[key.str()] = table == all.end() ? read_key(key.str(), node, nullptr)
                                : table->repeated  ? read_entries(node, *table)
                                                   : read_entry(node, *table);
        }
        return result;
    }

    std::string place(const toml::source_region& source) const {
        return fmt::format("{}:{}", printable(path_.string()), source.begin.line);
    }

private:
    [[noreturn]] void refuse(const toml::node& node, std::string_view why) const {
        throw Invalid{fmt::format("{}: {}", place(node.source()), why)};
    }

    json read_key(std::string_view key, const toml::node& node, const Table* table) const {
        const auto settings = table != nullptr ? std::span{table->settings} : top_level_settings();
        const auto setting = std::ranges::find(settings, key, &Setting::key);
        if (setting == settings.end()) {
            refuse(node, describe_unknown(key, table));
        }
        return read_value(setting->rule, value_of(node), fmt::format("{}: {}", place(node.source()), key),
                          path_.parent_path());
    }

    json read_entry(const toml::node& node, const Table& table) const {
        if (!node.is_table()) {
            refuse(node, fmt::format("write {} as a table headed {}", table.name, heading(table)));
        }
        json entry = json::object();
        for (const auto& [key, value] : *node.as_table()) {
            entry[key.str()] = read_key(key.str(), value, &table);
        }
        for (const Setting& setting : table.settings) {
            if (setting.rule.required && !entry.contains(setting.key)) {
                refuse(node, fmt::format(R"({} needs the key "{}")", heading(table), setting.key));
            }
        }
        return entry;
    }

    json read_entries(const toml::node& node, const Table& table) const {
        if (!node.is_array()) {
            refuse(node, fmt::format("head each {} with double brackets: {}", table.name, heading(table)));
        }
        json entries = json::array();
        std::set<std::string> seen;
        for (const toml::node& item : *node.as_array()) {
            entries.push_back(read_entry(item, table));
            const std::string name = entries.back().at(table.unique_key);
            if (!seen.insert(name).second) {
                refuse(item, fmt::format(R"(a second {} has the {} "{}")", heading(table), table.unique_key,
                                         printable(name)));
            }
        }
        return entries;
    }

    std::filesystem::path path_;
};

} // namespace

json parse_file(std::string_view text, const std::filesystem::path& path) {
    const Reader reader{path};
    try {
        return reader.read_document(toml::parse(text));
    } catch (const toml::parse_error& error) {
        throw Invalid{fmt::format("{}: {}", reader.place(error.source()),
                                  is_utf8(text) ? fmt::format("not valid TOML at column {}: {}",
                                                              error.source().begin.column,
                                                              printable(error.description()))
                                                : "the file is not UTF-8; save it with that encoding")};
    }
}

std::string read_file(const std::string& path) {
    constexpr std::size_t max_bytes = 64 << 20;
    std::ifstream file{path, std::ios::binary};
    std::string text;
    std::array<char, 4096> chunk{};
    while (file && text.size() <= max_bytes) {
        file.read(chunk.data(), chunk.size());
        text.append(chunk.data(), static_cast<std::size_t>(file.gcount()));
    }
    if (!file.eof()) {
        throw Invalid{fmt::format("cannot read {}: {}", printable(path),
                                  file ? "it is larger than 64 MiB" : std::strerror(errno))};
    }
    return text;
}

} // namespace notifyd::config

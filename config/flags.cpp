#include "config/flags.hpp"

#include "config/value.hpp"
#include "libcore/base/text.hpp"

#include <CLI/CLI.hpp>
#include <fmt/format.h>
#include <fmt/ranges.h>

namespace notifyd::config {
namespace {

std::string placeholder(const Rule& rule) {
    switch (rule.kind) {
    case Kind::number: return "N";
    case Kind::size: return "SIZE";
    case Kind::time: return "TIME";
    case Kind::path: return "PATH";
    case Kind::address:
    case Kind::addresses: return "HOST:PORT";
    case Kind::choice: return fmt::format("{}", fmt::join(rule.choices, "|"));
    default: return "TEXT";
    }
}

void add_setting(CLI::App& app, const Setting& setting) {
    const std::string help{setting.help};
    CLI::Option* option =
        setting.rule.kind == Kind::boolean
            ? app.add_flag(flag_name(setting.key), help)
            : app.add_option(flag_name(setting.key), help)->type_name(placeholder(setting.rule));
    option->multi_option_policy(CLI::MultiOptionPolicy::TakeAll)->group("Settings");
}

[[noreturn]] void refuse_extra(const CLI::App& app, const std::string& word) {
    if (!word.starts_with('-')) {
        throw Invalid{fmt::format(R"(unexpected argument "{}"; a settings file is given with --config)",
                                  printable(word))};
    }
    std::vector<std::string_view> known;
    for (const CLI::Option* option : app.get_options()) {
        known.emplace_back(option->get_lnames().front());
    }
    const std::string flag = word.substr(0, word.find('='));
    throw Invalid{fmt::format("unknown flag {}; the nearest is --{}, and --help lists them", printable(flag),
                              nearest(flag, known))};
}

} // namespace

Invocation parse_flags(int count, const char* const* words) {
    Invocation invocation;
    CLI::App app{"LISTEN/NOTIFY as a service of its own, for any PostgreSQL client.", "notifyd"};
    app.allow_extras();
    app.footer("A setting --a-b is also the variable NOTIFYD_A_B and the file's key a_b, in that order of "
               "priority.\nUsers, TLS, relays and the cluster are set in the file only.");
    app.set_version_flag("--version", "notifyd " NOTIFYD_VERSION);
    app.add_option("-c,--config", invocation.sources.file, "The settings file, in TOML.")
        ->type_name("FILE")
        ->envname("NOTIFYD_CONFIG");
    app.add_flag("--check", invocation.check, "Only check the settings.");
    for (const Setting& setting : top_level_settings()) {
        add_setting(app, setting);
    }
    try {
        app.parse(count, words);
    } catch (const CLI::CallForHelp&) {
        return {.text = app.help()};
    } catch (const CLI::CallForVersion&) {
        return {.text = app.version() + '\n'};
    } catch (const CLI::ParseError& error) {
        throw Invalid{printable(error.what())};
    }
    if (const auto extras = app.remaining(); !extras.empty()) {
        refuse_extra(app, extras.front());
    }
    for (const Setting& setting : top_level_settings()) {
        if (const auto& values = app.get_option(flag_name(setting.key))->results(); !values.empty()) {
            invocation.sources.flags.emplace(setting.key, values);
        }
    }
    return invocation;
}

} // namespace notifyd::config

#include "config/file.hpp"
#include "config/flags.hpp"
#include "config/json.hpp"
#include "config/units.hpp"
#include "protocol/control/commands.hpp"
#include "tests/unit/catch.hpp"

#include <nlohmann/json.hpp>
#include <sstream>

using namespace notifyd;
using namespace notifyd::config;
using namespace std::chrono_literals;
using nlohmann::json;

namespace {

Config from_file(std::string_view text) {
    return parse_file(text, "/etc/notifyd/a.toml").get<Config>();
}

Config from_flags(std::vector<const char*> words) {
    words.insert(words.begin(), "notifyd");
    return load(parse_flags(static_cast<int>(words.size()), words.data()).sources);
}

std::string refusal(const auto& action) {
    try {
        action();
    } catch (const Invalid& error) {
        return error.what();
    }
    return "accepted";
}

void check_contains(const std::string& text, const std::string& part) {
    CAPTURE(text, part);
    CHECK(text.find(part) != std::string::npos);
}

std::vector<std::string> lines_of(const std::string& source_path) {
    std::istringstream text{read_file(NOTIFYD_SOURCE_DIR "/" + source_path)};
    std::vector<std::string> lines;
    for (std::string line; std::getline(text, line);) {
        lines.push_back(line);
    }
    return lines;
}

/// The first word in backquotes, with no brackets.
std::string code_in(const std::string& line) {
    const std::size_t start = line.find_first_not_of('[', line.find('`') + 1);
    return line.substr(start, line.find_first_of("]`", start) - start);
}

std::vector<std::string> keys_of(std::span<const Setting> settings) {
    std::vector<std::string> keys;
    for (const Setting& setting : settings) {
        keys.emplace_back(setting.key);
    }
    return keys;
}

const std::string secrets = R"(
[[user]]
name = "app"
password = "hush-1"
listen = []
[[relay]]
database = "app"
upstream = "password=hush-2"
[cluster]
nats = "nats://a:hush-3@127.0.0.1"
)";

} // namespace

TEST_CASE("sizes and times are read as people write them") {
    for (const char* text : {"64MB", "64MiB", "64 mb", "64M", "65536kB", "0.0625 GiB", "67108864"}) {
        CHECK(parse_size(text) == 64 << 20);
    }
    for (const char* text : {"90s", "1.5min", "1.5 m", "90 seconds", "90000ms"}) {
        CHECK(parse_time(text) == 90'000);
    }
    for (const char* text : {"", "MB", "-1", "1,5GB", "8.000", "1.2.3MB", "64 MBs", "1e3", "30s"}) {
        CHECK_FALSE(parse_size(text));
    }
    CHECK_FALSE(parse_time("30"));
    CHECK(parse_size("99999999999999999999999TB") > std::uint64_t{1} << 50);
    for (const std::uint64_t amount : {0, 1, 1000, 1024, 60'000, 86'400'001, 1 << 30}) {
        CHECK(parse_size(format_size(amount)) == amount);
        CHECK(parse_time(format_time(amount)) == amount);
    }
}

TEST_CASE("addresses") {
    CHECK(parse_address("[::1]:0")->host == "::1");
    CHECK(parse_address("*:65535")->port == 65535);
    for (const char* text :
         {"7432", ":7432", "host", "host:", "host:65536", "::1:7432", "tcp://a:1", "a:-1"}) {
        CHECK_FALSE(parse_address(text));
    }
}

TEST_CASE("a mistake in the file is named, with its line") {
    const auto [text, message] = GENERATE(table<std::string, std::string>({
        {"\n\nmax_payload = 1",
         R"(a.toml:3: unknown key "max_payload"; the nearest valid key is "max_payload_bytes")"},
        {"Log-Level = 'info'", R"(nearest valid key is "log_level")"},
        {"[[users]]", R"(nearest valid key is "user")"},
        {"[[user]]\nname='a'\npasword='b'",
         R"(:3: unknown key "pasword" in [[user]]; the nearest valid key is "password")"},
        {"[tls]\nworkers = 2", ":2: workers is not a key of [tls]; move it above"},
        {"certificate = 'a'", "it belongs under [tls]"},
        {"[user]\nname = 'a'", "double brackets: [[user]]"},
        {"[[tls]]", "headed [tls]"},
        {"\n[[user]]\nname = 'a'", R"(:2: [[user]] needs the key "password")"},
        {"user = [{name='a',password='b'},\n{name='a',password='c'}]",
         R"(:2: a second [[user]] has the name "a")"},
        {"user = [{name='a',password='b',listen=['a*b']}]", "prefixes that end in a star"},
        {"workers = 257", ":1: workers: expected a whole number from 0 to 256; got 257"},
        {"workers = -1", "got -1"},
        {"workers = 1.5", "got 1.5"},
        {"workers = [1]", "got [1]"},
        {"worker_timeout = 10", "with its unit"},
        {"huge_pages = true", "one of off, try, on"},
        {"listen = []", "HOST:PORT"},
        {"listen = 7432", "HOST:PORT"},
        {"\nqueue_bytes = 64MB", ":2: not valid TOML"},
        {"\"a\\n\\u001b\" = 1", R"(unknown key "a\n\x1b")"},
        {std::string{"\xff\xfew\0o\0", 6}, "not UTF-8"},
    }));
    check_contains(refusal([&file = text] { from_file(file); }), message);
}

TEST_CASE("a file saved on Windows reads the same") {
    const Config config =
        from_file("\xef\xbb\xbfworkers = 3\r\n[tls]\r\ncertificate = \"a#b\"\r\nkey = '/k'");
    CHECK(config.workers == 3);
    CHECK(config.tls->certificate == "/etc/notifyd/a#b");
    CHECK(config.tls->key == "/k");
}

TEST_CASE("flags") {
    const Config config = from_flags({"--listen", "a:1", "--listen=b:2,c:3", "--workers", "2", "--workers",
                                      "3", "--worker-timeout", "2s", "--allow-remote-without-tls",
                                      "--allow-remote-without-password=false"});
    CHECK(config.listen == std::vector<std::string>{"a:1", "b:2", "c:3"});
    CHECK(config.workers == 3);
    CHECK(config.worker_timeout == 2s);
    CHECK(config.allow_remote_without_tls);
    CHECK_FALSE(config.allow_remote_without_password);
    CHECK(from_flags({}).workers >= 1);
    check_contains(refusal([] { from_flags({"--worker", "2"}); }), "the nearest is --workers");
    check_contains(refusal([] { from_flags({"a.toml"}); }), "--config");
    check_contains(refusal([] { from_flags({"--config", "/"}); }), "cannot read /: Is a directory");
    check_contains(refusal([] { from_flags({"--config", "/dev/zero"}); }), "larger than");
}

TEST_CASE("children get every setting, and people get no secret") {
    Config config = from_file("startup_timeout = '1500ms'" + secrets);
    config.tls = Tls{"a.crt", "a.key", "certificate", "hush-4"};
    const auto copy = json(config).get<Config>();
    CHECK(json(copy) == json(config));
    CHECK(copy.tls->key_pem == "hush-4");
    CHECK(copy.users.at(0).listen == std::vector<std::string>{});
    CHECK_FALSE(copy.users.at(0).notify);

    const json shown = describe(config);
    CHECK(shown.dump().find("hush") == std::string::npos);
    CHECK(shown["startup_timeout"] == "1500ms");
    CHECK(shown["user"][0]["name"] == "app");
    CHECK(refusal([] { from_file("[[user]]\npassword = ['hush']"); }).find("hush") == std::string::npos);
}

TEST_CASE("a reload applies what is live, and keeps the rest") {
    const Config fresh = from_file("workers = 5\nlog_level = 'debug'\nmax_connections = 200000" + secrets);
    const Reload plan = plan_reload(Config{}, fresh, 100'000);
    CHECK(plan.applied == std::vector<std::string>{"log_level", "user"});
    CHECK(plan.needs_restart == std::vector<std::string>{"workers", "max_connections", "relay", "cluster"});
    CHECK(json(plan.config) == json(Config{.log_level = "debug", .users = fresh.users}));
    CHECK(plan_reload(Config{}, fresh, 200'000).config.max_connections == 200'000);
}

TEST_CASE("each refusal off loopback is lifted by its own setting") {
    Config config;
    const auto outcome = [&] { return refusal([&] { check_remote_access(config, "192.0.2.1:1"); }); };
    config.allow_remote_without_tls = true;
    check_contains(outcome(), "allow_remote_without_password");
    config.allow_remote_without_password = true;
    CHECK(outcome() == "accepted");
    config = {.users = {User{}}};
    check_contains(outcome(), "allow_remote_without_tls");
    config.tls.emplace();
    CHECK(outcome() == "accepted");
}

TEST_CASE("the sample has every key, with its default") {
    CHECK(parse_file(read_file(NOTIFYD_SOURCE_DIR "/config/notifyd.toml"), "sample").empty());
    std::string uncommented;
    for (const std::string& line : lines_of("config/notifyd.toml")) {
        uncommented += line.substr(line.starts_with('#') && !line.starts_with("# ") ? 1 : 0) + '\n';
    }
    const json sample = parse_file(uncommented, "sample");
    const json defaults = Config{};
    for (const Setting& setting : top_level_settings()) {
        CHECK(sample.at(setting.key) == defaults.at(setting.key));
    }
    for (const Table& table : tables()) {
        const json& entry = table.repeated ? sample.at(table.name).at(0) : sample.at(table.name);
        CAPTURE(table.name);
        CHECK(entry.size() == table.settings.size());
    }
}

TEST_CASE("the manual has every key, with its default and when it changes") {
    std::map<std::string, std::vector<std::string>> keys;
    std::map<std::string, std::string> rows;
    std::string table_name;
    for (const std::string& line : lines_of("docs/configuration.md")) {
        if (line.starts_with("### `[")) {
            table_name = code_in(line);
        } else if (line.starts_with("| `")) {
            keys[table_name].push_back(code_in(line));
            rows.emplace(code_in(line), line.substr(line.find("` | ") + 4));
        }
    }
    REQUIRE(keys[""] == keys_of(top_level_settings()));
    for (const Table& table : tables()) {
        CHECK(keys[std::string{table.name}] == keys_of(table.settings));
    }
    for (const Setting& setting : top_level_settings()) {
        const std::string key{setting.key};
        const std::string stated_default = rows[key].substr(1, rows[key].find('`', 1) - 1);
        CHECK(json(from_file(std::string{key}.append("=").append(stated_default))) == json(Config{}));
        check_contains(rows[key], setting.applies == Applies::on_reload ? "| reload |" : "| restart |");
    }
}

TEST_CASE("the manual has every command, with its arguments") {
    std::map<std::string, std::string> sections;
    std::string name;
    for (const std::string& line : lines_of("docs/control.md")) {
        name = line.starts_with("### `") ? code_in(line) : line.starts_with("## ") ? "" : name;
        sections[name] += line;
    }
    CHECK(sections.size() == control::commands().size() + 1);
    for (const control::Command& command : control::commands()) {
        const std::string& section = sections.at(std::string{command.name});
        for (const control::Argument& argument : command.arguments) {
            check_contains(section, '`' + std::string{argument.name} + '`');
        }
    }
}

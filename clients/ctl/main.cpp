#include "clients/ctl/control_client.hpp"
#include "clients/ctl/listen.hpp"
#include "clients/ctl/notify.hpp"
#include "clients/ctl/password.hpp"
#include "clients/ctl/render.hpp"
#include "clients/ctl/top.hpp"
#include "libcore/base/text.hpp"
#include "protocol/control/commands.hpp"

#include <CLI/CLI.hpp>
#include <nlohmann/json.hpp>

#include <charconv>

namespace notifyd::ctl {
namespace {

/// CLI11 alone would take -1 for a very large number, and 010 for eight.
std::string as_decimal(std::string& text) {
    std::uint64_t value = 0;
    const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value);
    if (error != std::errc{} || end != text.data() + text.size()) {
        return "must be a whole number, 0 or more";
    }
    text = std::to_string(value);
    return {};
}

class CommandLine {
public:
    CommandLine() {
        app_.set_version_flag("--version", "notifyctl " NOTIFYD_VERSION);
        app_.add_option("-s,--control-socket", socket_path_,
                        "The daemon's control socket; found if left out.");
        app_.add_flag("--json", json_, "Print JSON, one object a line.");
        app_.fallthrough()->require_subcommand(0, 1);
        app_.footer(
            "Exit status: 0 done, 1 refused, 2 bad usage, 3 no connection, 4 notifications were missed.");
        for (const control::Command& command : control::commands()) {
            add_control(command);
        }
        add_top();
        add_listen();
        add_notify();
        app_.add_subcommand("hash-password", "Make the verifier of a password, for the settings file.")
            ->callback(hash_password);
    }

    Exit run(int argc, char** argv) {
        try {
            app_.parse(argc, argv);
        } catch (const CLI::ParseError& error) {
            return app_.exit(error) == 0 ? Exit::success : Exit::usage;
        }
        if (app_.get_subcommands().empty()) {
            std::cerr << app_.help();
            return Exit::usage;
        }
        return Exit::success;
    }

private:
    void add_control(const control::Command& command) {
        CLI::App* sub = app_.add_subcommand(std::string{command.name}, std::string{command.help});
        for (const control::Argument& argument : command.arguments) {
            const std::string name{argument.name};
            const std::string names = (command.arguments.size() == 1 ? name + ",--" : "--").append(name);
            const std::string help{argument.help};
            const auto store = [this, name](const auto& value) { request_[name] = value; };
            (argument.type == control::Type::text
                 ? sub->add_option_function<std::string>(names, store, help)
                 : sub->add_option_function<std::uint64_t>(names, store, help)->transform(decimal_))
                ->required(argument.required);
        }
        sub->callback([this, name = command.name] {
            request_["command"] = name;
            const nlohmann::json result = ControlClient{socket_path_}.ask(request_);
            print(json_ ? to_ascii_json(result) + '\n'
                        : render_result(result, name == "config" ? Numbers::exact : Numbers::rounded));
        });
    }

    void add_top() {
        CLI::App* sub =
            app_.add_subcommand("top", "A live view of rates, wake-ups and slow listeners; q quits.");
        sub->add_option("-i,--interval", top_.interval_s, "Seconds between screens; 1 if left out.")
            ->check(CLI::Range(0.05, 3600.0));
        sub->add_option("-n,--count", top_.count, "Stop after this many screens.")->transform(decimal_);
        sub->callback([this] {
            if (json_) {
                throw Fault{Exit::usage, "top has no JSON form; use stats, queue and clients"};
            }
            top(ControlClient{socket_path_}, top_);
        });
    }

    /// These two are clients like any other, and do not use the control socket.
    CLI::App* add_client(const std::string& name, const std::string& help, Target& target) {
        CLI::App* sub = app_.add_subcommand(name, help);
        sub->set_help_flag("--help", "Print this help message and exit");
        sub->add_option("-d,--dbname", target.database, "A database name, a URI or a connection string.");
        sub->add_option("-h,--host", target.host, "Else PGHOST, else 127.0.0.1.");
        sub->add_option("-p,--port", target.port, "Else PGPORT, else 7432.");
        sub->add_option("-U,--username", target.user, "Else PGUSER, else your login name.");
        sub->parse_complete_callback([this] {
            if (app_.count("--control-socket") > 0) {
                throw Fault{Exit::usage,
                            "listen and notify do not use --control-socket; give --port or --dbname"};
            }
        });
        return sub;
    }

    void add_listen() {
        CLI::App* sub =
            add_client("listen", "Print notifications as they come, and resume after a lost connection.",
                       listen_.target);
        sub->add_option("channel", listen_.channels, "Exact names: case matters.");
        sub->add_option("--prefix", listen_.prefixes, "Also every channel that starts so; may be repeated.")
            ->allow_extra_args(false);
        sub->add_option("--after", listen_.after, "Start after this position.")
            ->check([](const std::string& text) { return text.empty() ? "the position is empty" : ""; });
        sub->add_option("-n,--count", listen_.count, "Stop after this many.")->transform(decimal_);
        sub->add_option("--retry-for", listen_.retry_for_s, "Seconds to try to reconnect; 60 if left out.")
            ->transform(decimal_);
        sub->add_flag("--keep-going", listen_.keep_going, "Report a gap and go on, instead of ending.");
        CLI::Option* raw = sub->add_flag("--raw")->description("Print only payloads, with nothing escaped.");
        CLI::Option* positions =
            sub->add_flag("--positions")->description("Start each line with its position.")->excludes(raw);
        sub->final_callback([this, raw, positions] {
            if (json_ && *raw) {
                throw Fault{Exit::usage, "--raw excludes --json"};
            }
            listen_.format = json_        ? Format::json
                             : *raw       ? Format::raw
                             : *positions ? Format::text_with_position
                                          : Format::text;
            listen(listen_);
        });
    }

    void add_notify() {
        CLI::App* sub =
            add_client("notify", "Publish a payload, or each line of standard input.", notify_.target);
        sub->add_option("channel", notify_.channel, "An exact name: case matters.")->required();
        sub->add_option_function<std::string>(
            "payload", [this](const std::string& text) { notify_.payload = text; },
            "Put -- before one that starts with a dash.");
        sub->fallthrough(false)->final_callback([this] { notify(notify_); });
    }

    CLI::App app_{"Administers notifyd, and listens and notifies from the shell.", "notifyctl"};
    CLI::Validator decimal_{as_decimal, ""};
    std::string socket_path_;
    bool json_ = false;
    nlohmann::json request_;
    TopOptions top_;
    ListenOptions listen_;
    NotifyOptions notify_;
};

} // namespace
} // namespace notifyd::ctl

int main(int argc, char** argv) {
    using namespace notifyd::ctl;
    try {
        return static_cast<int>(CommandLine{}.run(argc, argv));
    } catch (const Fault& fault) {
        remark(fault.what());
        return static_cast<int>(fault.status);
    } catch (const std::exception& error) {
        remark(notifyd::printable(error.what()));
        return static_cast<int>(Exit::refused);
    }
}

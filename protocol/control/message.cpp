#include "protocol/control/message.hpp"

#include <algorithm>
#include <fmt/format.h>

namespace notifyd::control {
namespace {

using nlohmann::json;

/// Copying and printing a value recurse, so its depth must be bounded.
constexpr int max_depth = 16;

std::string in_quotes(const std::string& text) {
    return json(text).dump(-1, ' ', true);
}

json parse_object(std::string_view line) {
    if (line.size() > max_line_bytes) {
        throw Failure{"line_too_long", fmt::format("a request may be {} bytes at most", max_line_bytes)};
    }
    const auto check_depth = [](int depth, json::parse_event_t, const json&) {
        if (depth > max_depth) {
            throw Failure{"bad_json", fmt::format("JSON may be nested {} deep at most", max_depth)};
        }
        return true;
    };
    json object = json::parse(line, check_depth, false);
    if (!object.is_object()) {
        throw Failure{"bad_json", R"(expected one JSON object on the line, such as {"command":"help"})"};
    }
    return object;
}

const Command& find_command(const json& object) {
    const auto name = object.find("command");
    if (name == object.end() || !name->is_string()) {
        throw Failure{"bad_request", R"("command" must be given, as a string)"};
    }
    const auto table = commands();
    const auto command = std::ranges::find(table, name->get<std::string>(), &Command::name);
    if (command == table.end()) {
        throw Failure{"unknown_command",
                      fmt::format(R"(unknown command {}; "help" lists them)", in_quotes(*name))};
    }
    return *command;
}

void check_arguments(const Command& command, const json& arguments) {
    for (const auto& [name, value] : arguments.items()) {
        const auto argument = std::ranges::find(command.arguments, name, &Argument::name);
        if (argument == command.arguments.end()) {
            throw Failure{"bad_argument", fmt::format("{} does not take {}", command.name, in_quotes(name))};
        }
        const bool text = argument->type == Type::text;
        if (text ? !value.is_string() : !value.is_number_unsigned()) {
            throw Failure{"bad_argument", fmt::format("{} must be {}", in_quotes(name),
                                                      text ? "a string" : "a whole number, 0 or more")};
        }
    }
    for (const Argument& argument : command.arguments) {
        if (argument.required && !arguments.contains(argument.name)) {
            throw Failure{"bad_argument", fmt::format(R"({} needs "{}")", command.name, argument.name)};
        }
    }
}

} // namespace

Request decode_request(std::string_view line) {
    Request request;
    try {
        json object = parse_object(line);
        if (object.contains("id")) {
            request.id.emplace(std::move(object["id"]));
        }
        const Command& command = find_command(object);
        object.erase("id");
        object.erase("command");
        check_arguments(command, object);
        request.command = command.name;
        request.arguments = std::move(object);
    } catch (const Failure& failure) {
        request.failure = failure;
    }
    return request;
}

std::string encode_reply(const std::optional<json>& id, Outcome outcome) {
    json reply;
    if (const auto* failure = std::get_if<Failure>(&outcome)) {
        reply = {{"ok", false}, {"error", {{"code", failure->code}, {"message", failure->message}}}};
    } else {
        reply = {{"ok", true}, {"result", std::move(std::get<json>(outcome))}};
    }
    if (id) {
        reply["id"] = *id;
    }
    return to_line(reply);
}

std::string to_line(const json& value) {
    return value.dump(-1, ' ', false, json::error_handler_t::replace) + '\n';
}

json describe_commands() {
    json rows = json::array();
    for (const Command& command : commands()) {
        json arguments = json::array();
        for (const Argument& argument : command.arguments) {
            arguments.push_back({{"name", argument.name},
                                 {"type", argument.type == Type::text ? "text" : "number"},
                                 {"required", argument.required},
                                 {"help", argument.help}});
        }
        rows.push_back({{"command", command.name}, {"help", command.help}, {"arguments", arguments}});
    }
    return {{"commands", rows}};
}

} // namespace notifyd::control

#pragma once

#include "protocol/control/commands.hpp"

#include <nlohmann/json.hpp>
#include <optional>
#include <string>
#include <string_view>
#include <variant>

namespace notifyd::control {

inline constexpr std::size_t max_line_bytes = 64 << 10;

/// Why a command was refused. docs/control.md lists the codes.
struct Failure {
    std::string code;
    std::string message;
};

using Outcome = std::variant<nlohmann::json, Failure>;

struct Request {
    std::optional<nlohmann::json> id;
    std::optional<Failure> failure; ///< If set, only `id` means anything.
    std::string command;
    nlohmann::json arguments = nlohmann::json::object(); ///< Checked against the command's row.
};

/// Never throws, whatever the bytes.
[[nodiscard]] Request decode_request(std::string_view line);

[[nodiscard]] std::string encode_reply(const std::optional<nlohmann::json>& id, Outcome outcome);

/// JSON and a newline. Invalid UTF-8 becomes U+FFFD.
[[nodiscard]] std::string to_line(const nlohmann::json& value);

/// The result of `help`.
[[nodiscard]] nlohmann::json describe_commands();

} // namespace notifyd::control

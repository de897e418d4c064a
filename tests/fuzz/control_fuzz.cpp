// The input is one line from the control socket.
// Links: control

#include "protocol/control/message.hpp"
#include "tests/fuzz/target.hpp"

#include <algorithm>

namespace notifyd {
namespace {

/// What the commands' handlers take for granted.
void check_accepted(const control::Request& request) {
    const auto table = control::commands();
    const auto command = std::ranges::find(table, request.command, &control::Command::name);
    require(command != table.end(), "an accepted command exists");
    std::size_t known = 0;
    for (const control::Argument& argument : command->arguments) {
        const auto value = request.arguments.find(argument.name);
        if (value == request.arguments.end()) {
            require(!argument.required, "a required argument is there");
            continue;
        }
        ++known;
        require(argument.type == control::Type::text ? value->is_string() : value->is_number_unsigned(),
                "an argument has its type");
    }
    require(known == request.arguments.size(), "there is no other argument");
}

} // namespace

void fuzz(std::string_view input) {
    const control::Request request = control::decode_request(input);
    if (!request.failure) {
        check_accepted(request);
    }
    const std::string line = request.failure ? control::encode_reply(request.id, *request.failure)
                                             : control::encode_reply(request.id, request.arguments);
    require(line.find('\n') == line.size() - 1, "a reply is one line");
    const auto reply = nlohmann::json::parse(line);
    require(reply.at("ok") == !request.failure, "a reply says whether it is a refusal");
    require(request.id ? reply.at("id") == *request.id : !reply.contains("id"), "the id is echoed");
}

} // namespace notifyd

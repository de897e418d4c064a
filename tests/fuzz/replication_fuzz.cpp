// Links: replication
#include "libcore/base/error.hpp"
#include "protocol/replication/stream.hpp"
#include "tests/fuzz/target.hpp"

void notifyd::fuzz(std::string_view input) {
    try {
        const replication::Event event = replication::decode(input);
        if (const auto* const message = std::get_if<replication::Message>(&event)) {
            require(input.ends_with(message->content), "a message's content is the rest of the input");
            require(message->prefix.find('\0') == std::string_view::npos, "a prefix holds no zero byte");
        }
    } catch (const Error& error) {
        require(error.state == sqlstate::protocol_violation, "malformed input is a protocol violation");
    }
}

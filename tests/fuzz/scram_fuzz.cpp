// The input has four lines: a stored verifier, a mechanism, and the client's first and final messages.
// Links: scram

#include "libcore/base/error.hpp"
#include "protocol/scram/exchange.hpp"
#include "tests/fuzz/target.hpp"

void notifyd::fuzz(std::string_view input) {
    const auto model = scram::parse_verifier(take_until(input, '\n'));
    const scram::Verifier decoy =
        scram::decoy_verifier(model.value_or(scram::Verifier{1, "salt"}), "key", "app");
    for (const char* const binding : {"", "certificate"}) {
        std::string_view lines = input;
        scram::Exchange exchange{decoy, binding, "server"};
        try {
            exchange.choose(take_until(lines, '\n'));
            require(exchange.challenge(take_until(lines, '\n')).starts_with("r="), "a challenge has a nonce");
            require(!exchange.conclude(lines), "nobody logs in as a user who does not exist");
        } catch (const Error& refusal) {
            require(refusal.state == sqlstate::protocol_violation, "a bad message is a protocol violation");
        }
    }
}

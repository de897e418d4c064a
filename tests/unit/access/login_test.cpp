#include "daemon/access/login.hpp"
#include "libcore/base/error.hpp"
#include "protocol/pg/wire.hpp"
#include "protocol/scram/crypto.hpp"
#include "tests/unit/catch.hpp"

#include <random>

using namespace notifyd;
using namespace notifyd::access;

namespace {

// The example exchange of RFC 7677, section 3, whose password is "pencil".
const std::string pencil =
    "SCRAM-SHA-256$4096:W22ZaJ0SNY7soEsUEjb6gQ==$WG5d8oPm3OtcPnkdi4Uo7BkeZkBFzpcXkuLmtbsT4qY=:"
    "wfPLwcE6nTWhTAmQ7tl2KeoiWGPlZqQxSrmfPwDl2dU=";
const std::string server_nonce = "%hvYDpWUa2RaTCAfuxFIlj)hNlF$k0";
const std::string client_first = "n,,n=user,r=rOprNGfwEbeRWgbNEkqO";
const std::string both_nonces = "rOprNGfwEbeRWgbNEkqO" + server_nonce;
const std::string proof = "dHzbZapWIk4jUhN+Ute9ytag9zjfMHgsqmmiz7AndVQ=";
const std::string client_final = "c=biws,r=" + both_nonces + ",p=" + proof;

scram::Exchange example(const std::string& binding = {},
                        std::string_view mechanism = scram::plain_mechanism) {
    scram::Exchange exchange{scram::parse_verifier(pencil).value(), binding, server_nonce};
    exchange.choose(mechanism);
    return exchange;
}

template <class Action>
std::string refusal(Action action) {
    try {
        (void)action();
    } catch (const Error& error) {
        return std::string{error.state.code} + " " + error.message;
    }
    return "accepted";
}

Policy policy_of(std::vector<config::User> users, HashKey secret = {1, 2}) {
    return Policy{config::Config{.users = std::move(users)}, secret};
}

std::string initial_response(std::string_view message) {
    Buffer frame;
    pg::FrameWriter{frame, 'p'}.string(scram::plain_mechanism).u32(message.size()).bytes(message).finish();
    return std::string{frame.view().substr(pg::header_bytes)};
}

std::string reply_to(Login& login, const std::string& body) {
    Buffer out;
    login.step(body, out);
    return std::string{out.view().substr(pg::header_bytes + 4)};
}

std::string salt_shown(const Policy& policy, std::string_view user) {
    Login login{policy, user, {}};
    const std::string challenge = reply_to(login, initial_response(client_first));
    return challenge.substr(challenge.find(",s="));
}

} // namespace

TEST_CASE("the exchange of RFC 7677 gives the RFC's answers") {
    auto exchange = example();
    CHECK(exchange.challenge(client_first) == "r=" + both_nonces + ",s=W22ZaJ0SNY7soEsUEjb6gQ==,i=4096");
    CHECK(exchange.conclude(client_final) == "v=6rriTRBi23WpRR/wtup+mMhUZUn/dB5nLTJRsjl95G4=");
}

TEST_CASE("no changed byte of either client message logs in") {
    std::mt19937 random{7};
    for (int round = 0; round < 5000; ++round) {
        std::array messages{client_first, client_final};
        std::string& changed = messages.at(random() % 2);
        char& byte = changed[random() % changed.size()];
        byte = static_cast<char>(byte ^ static_cast<int>(1 + random() % 255));
        changed.resize(random() % 4 == 0 ? random() % changed.size() : changed.size());
        auto exchange = example();
        try {
            (void)exchange.challenge(messages[0]);
            const auto signature = exchange.conclude(messages[1]);
            REQUIRE_FALSE(signature);
        } catch (const Error& error) {
            REQUIRE(error.state == sqlstate::protocol_violation);
        }
    }
}

TEST_CASE("channel binding can be neither skipped nor stripped") {
    const std::string bound_first = "p=tls-server-end-point,,n=,r=rOprNGfwEbeRWgbNEkqO";
    const auto refused = [](auto action) { return refusal(action).starts_with("08P01"); };
    CHECK(refused([] { return example("", scram::bound_mechanism); }));
    CHECK(refused([] { return example("hash", scram::bound_mechanism).challenge(client_first); }));
    CHECK(refused([] { return example("hash", scram::bound_mechanism).challenge("p=tls-unique,,n=,r=x"); }));
    CHECK(refused([&] { return example("hash").challenge(bound_first); }));
    CHECK(refused([] { return example("hash").challenge("y,,n=,r=x"); }));
    CHECK_FALSE(refused([] { return example().challenge("y,,n=,r=x"); }));

    auto exchange = example("hash", scram::bound_mechanism);
    (void)exchange.challenge(bound_first);
    const auto conclude = [&](const std::string& seen) {
        return exchange.conclude("c=" + scram::to_base64("p=tls-server-end-point,," + seen) +
                                 ",r=" + both_nonces + ",p=" + proof);
    };
    CHECK(refused([&] { return conclude("another"); }));
    CHECK_FALSE(refused([&] { return conclude("hash"); }));
}

TEST_CASE("only a whole verifier is one") {
    for (std::size_t size = 0; size < pencil.size(); ++size) {
        CHECK_FALSE(scram::parse_verifier(pencil.substr(0, size)));
    }
    CHECK_FALSE(scram::parse_verifier(pencil + " "));
    for (const char* count : {"0", "-1", "4x", "", "99999999999"}) {
        CHECK_FALSE(scram::parse_verifier(std::string{pencil}.replace(pencil.find("4096"), 4, count)));
    }
}

TEST_CASE("an unknown user looks like a wrong password") {
    const std::vector<config::User> users{{"app", pencil}};
    const Policy policy = policy_of(users);
    CHECK(salt_shown(policy, "nobody") == salt_shown(policy_of(users), "nobody"));
    CHECK(salt_shown(policy, "nobody") != salt_shown(policy, "no one"));
    CHECK(salt_shown(policy, "nobody") != salt_shown(policy_of(users, {3, 4}), "nobody"));
    CHECK(salt_shown(policy, "nobody").size() == salt_shown(policy, "app").size());

    for (const std::string user : {"app", "nobody"}) {
        Login login{policy_of(users), user, {}};
        const std::string challenge = reply_to(login, initial_response(client_first));
        const std::string answer = "c=biws," + challenge.substr(0, challenge.find(',')) + ",p=" + proof;
        CHECK(refusal([&] { return reply_to(login, answer); }) ==
              "28P01 password authentication failed for user \"" + user + '"');
    }
}

TEST_CASE("a client may send its first message after an empty challenge") {
    Login login{policy_of({{"app", pencil}}), "app", {}};
    CHECK(reply_to(login, std::string{scram::plain_mechanism} + '\0' + "\xff\xff\xff\xff").empty());
    CHECK(reply_to(login, client_first).starts_with("r=rOprNGfwEbeRWgbNEkqO"));
}

TEST_CASE("with no users everyone may do everything, and with some a stranger has no grant") {
    const auto grant = policy_of({}).grant_for("anyone");
    CHECK((grant->admin() && grant->may_listen_prefix("") && grant->may_notify("x") &&
           grant->may_connect("y")));
    CHECK_FALSE(policy_of({}).needs_password());

    const Policy policy =
        policy_of({{.name = "app", .password = pencil, .notify = std::vector<std::string>{}}});
    CHECK(policy.grant_for("App") == nullptr);
    CHECK(policy.grant_for("app")->may_listen("x"));
    CHECK_FALSE(policy.grant_for("app")->may_notify("x"));
    CHECK_FALSE(policy.grant_for("app")->admin());
}

TEST_CASE("patterns match as trying each in turn would") {
    std::mt19937 random{11};
    const auto word = [&](std::size_t least) {
        std::string text(least + random() % 4, ' ');
        std::ranges::generate(text, [&] { return "ab\xc3"[random() % 3]; });
        return text;
    };
    for (int round = 0; round < 5000; ++round) {
        const std::string name = word(0);
        std::vector<std::string> patterns(random() % 8);
        bool listed = false;
        bool covered = false;
        for (std::string& pattern : patterns) {
            const bool prefix = random() % 2 == 0;
            pattern = word(random() % 20 == 0 && prefix ? 0 : 1);
            covered = covered || (prefix && name.starts_with(pattern));
            listed = listed || covered || name == pattern;
            pattern += prefix ? "*" : "";
        }
        REQUIRE(NameSet{patterns}.contains(name) == listed);
        REQUIRE(NameSet{patterns}.contains_all_under(name) == covered);
    }
}

TEST_CASE("a bad user is refused by name, without showing the password") {
    const auto problem = [](const std::vector<config::User>& users) {
        return refusal([&] { return policy_of(users); });
    };
    CHECK(problem({{"app", "hunter2"}}).starts_with("22023 user \"app\": password is not"));
    CHECK(problem({{"app", "hunter2"}}).find("hunter2") == std::string::npos);
    CHECK(problem({{"app", pencil}, {"app", pencil}}) == "22023 user \"app\": defined more than once");
    for (const std::string pattern : {"*a", "a*b", "a**", ""}) {
        CHECK(
            problem({{"app", pencil, std::vector{pattern}}}).starts_with("22023 user \"app\": \"" + pattern));
    }
}

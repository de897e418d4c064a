#include "clients/ctl/password.hpp"

#include "clients/ctl/connection.hpp"
#include "clients/ctl/console.hpp"
#include "clients/ctl/line_reader.hpp"

#include <unistd.h>

namespace notifyd::ctl {
namespace {

std::string typed_password() {
    std::string password = ask_secret("Password: ");
    if (password != ask_secret("Again: ")) {
        throw Fault{Exit::refused, "the two passwords differ"};
    }
    return password;
}

std::string piped_password() {
    LineReader input{STDIN_FILENO};
    const auto lines = input.next();
    std::string password{lines.empty() ? "" : lines.front()};
    if (lines.size() > 1 || !input.next().empty() || password.find('\0') != std::string::npos) {
        throw Fault{Exit::refused, "standard input must be one line of UTF-8 text: the password"};
    }
    return password;
}

} // namespace

void hash_password() {
    const std::string password = ::isatty(STDIN_FILENO) == 1 ? typed_password() : piped_password();
    if (password.empty()) {
        throw Fault{Exit::refused, "the password is empty"};
    }
    // libpq wants a connection object, though not a live one. A bad string gives one without dialling.
    const Pq<PGconn> unconnected{PQconnectStart("=")};
    const Pq<char> verifier{PQencryptPasswordConn(unconnected.get(), password.c_str(), "", "scram-sha-256")};
    if (!verifier) {
        throw Fault{Exit::refused, one_line(PQerrorMessage(unconnected.get()))};
    }
    print(std::string{verifier.get()} + '\n');
}

} // namespace notifyd::ctl

#pragma once

// What every command does with its standard streams, signals and exit status.

#include <stdexcept>
#include <string>
#include <string_view>

namespace notifyd::ctl {

enum class Exit { success = 0, refused = 1, usage = 2, unreachable = 3, gap = 4 };

/// Ends the program. Whatever came from outside is already printable in the message.
struct Fault : std::runtime_error {
    Fault(Exit exit, const std::string& message) : std::runtime_error{message}, status{exit} {}
    Exit status;
};

/// Writes all of `text` to standard output now, or throws.
void print(std::string_view text);

/// One line on standard error.
void remark(std::string_view text);

/// Asks on the terminal, without echo.
[[nodiscard]] std::string ask_secret(const char* prompt);

/// From now on, the first SIGINT or SIGTERM only makes stop_requested() true.
void catch_stop_signals();
[[nodiscard]] bool stop_requested();

} // namespace notifyd::ctl

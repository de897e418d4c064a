#include "protocol/control/commands.hpp"

namespace notifyd::control {

std::span<const Command> commands() {
    constexpr Argument limit{"limit", Type::number, "The most rows to return; 100 if left out."};
    constexpr Argument database{"database", Type::text, "Only this database."};
    static const std::vector<Command> table{
        {"status", "Version, uptime, addresses, health and the state of each helper."},
        {"stats", "Counters, summed over all processes."},
        {"reset-stats", "Set the counters to zero."},
        {"workers", "The daemon's processes."},
        {"clients",
         "Connected clients, those owed the most bytes first.",
         {{"pid", Type::number, "Only the client with this pg_backend_pid()."},
          {"user", Type::text, "Only this user."},
          database,
          {"channel", Type::text, "Only listeners of this channel."},
          {"application", Type::text, "Only this application_name."},
          {"state", Type::text, "Only clients in this state."},
          limit}},
        {"channels",
         "Channels that have listeners, and those recently notified that nobody heard.",
         {database,
          {"channel", Type::text, "Only this channel."},
          {"prefix", Type::text, "Only channels that start so."},
          limit}},
        {"queue", "The shared queue: its size, its use and the history that it holds."},
        {"config", "The settings in force, with secrets hidden."},
        {"reload", "Read the settings again, and apply those that can change live."},
        {"log-level",
         "Show the log level, or set it until the next reload.",
         {{"level", Type::text, "trace, debug, info, warning, error or off."}}},
        {"terminate",
         "Close one client's connection, with error 57P01.",
         {{"pid", Type::number, "The client's pg_backend_pid().", true}}},
        {"shutdown", "Stop the daemon cleanly."},
        {"help", "List the commands."},
    };
    return table;
}

} // namespace notifyd::control

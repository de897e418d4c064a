#pragma once

#include "libcore/base/error.hpp"

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace notifyd::sql {

class Encoding;
class Settings;

enum class Severity { notice, warning };

struct Listen {
    std::string_view name;
    bool prefix;
    std::optional<std::string_view> after;
};

/// What SQL can ask of the session that runs it. The session checks names, sizes and permissions.
class Host {
public:
    virtual void notify(std::string_view channel, std::string_view payload) = 0;
    virtual void listen(const Listen& request) = 0;
    virtual void unlisten(std::string_view name, bool prefix) = 0;
    virtual std::string position() = 0;
    virtual std::vector<std::string> listening_channels() = 0;
    virtual double queue_usage() = 0;
    virtual std::array<std::int64_t, 7> wakeup_stats() = 0;
    virtual void reset_wakeup_stats() = 0;
    virtual std::int32_t pid() = 0;
    virtual std::string_view database() = 0;
    virtual Settings& settings() = 0;
    virtual std::int64_t transaction_start_us() = 0; ///< Unix time.
    virtual bool in_transaction_block() = 0;
    virtual void notice(Severity severity, const Error& content) = 0;
    virtual const Encoding& encoding() = 0;

protected:
    ~Host() = default;
};

} // namespace notifyd::sql

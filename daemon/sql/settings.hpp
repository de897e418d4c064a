#pragma once

#include "daemon/sql/encoding.hpp"
#include "daemon/sql/host.hpp"
#include "protocol/sql/statement.hpp"

#include <memory>
#include <span>
#include <utility>

namespace notifyd::sql {

class Settings {
public:
    using StartupParameter = std::pair<std::string_view, std::string_view>;

    void start(std::string_view user, std::span<const StartupParameter> startup_parameters);
    std::string_view user() const;
    std::string get(std::string_view name) const;
    const Encoding& encoding() const { return *encoding_; }
    bool positions() const { return positions_; }
    bool wants(Severity severity) const;

    void apply(const Statement& statement, Host& host);
    void reset_all();

    std::size_t mark() const;
    void rollback_to(std::size_t mark);
    void end_transaction(bool committed, bool chain);
    void report(Buffer& out);

private:
    const Encoding* encoding_ = &Encoding::utf8();
    bool positions_ = false;
};

} // namespace notifyd::sql

#pragma once

#include "daemon/sql/host.hpp"
#include "daemon/sql/plan.hpp"

namespace notifyd::sql {

struct Parameter {
    std::string_view bytes;
    bool null;
    bool binary;
};

class Cursor {
public:
    enum class Step { row, working, done };

    void open(const Plan& plan, std::span<const Parameter> parameters,
              std::span<const std::uint16_t> result_formats, Host& host);
    void open_execute(const Plan& prepared, const Statement& execute,
                      std::span<const Parameter> outer_parameters,
                      std::span<const std::uint16_t> result_formats, Host& host);
    Step next(Host& host, Buffer& out);
    std::size_t memory_bytes() const;
};

} // namespace notifyd::sql

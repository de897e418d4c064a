#pragma once

#include <cstdint>
#include <optional>
#include <string_view>
#include <vector>

namespace notifyd::pg {

/// A packet that a client may send first. It has a length but no type byte.
struct Startup {
    enum class Kind { start, ssl_request, gss_request, cancel };
    using Parameter = std::pair<std::string_view, std::string_view>;

    Kind kind;
    std::size_t size;

    std::uint16_t minor_version = 0;
    std::string_view user;
    std::string_view database;
    std::vector<Parameter> settings;
    std::vector<std::string_view> protocol_options; ///< Names that start with _pq_.

    std::uint32_t cancel_id = 0;
    std::uint32_t cancel_key = 0;
};

/// The packet at the start of `input`, if all of it is there. Throws an Error for a bad one.
[[nodiscard]] std::optional<Startup> decode_startup(std::string_view input);

} // namespace notifyd::pg

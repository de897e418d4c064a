#pragma once

#include "libcore/base/buffer.hpp"

#include <string_view>

namespace notifyd::sql {

/// A client encoding. Inside the server all text is UTF-8.
class Encoding {
public:
    /// `iconv_name` is null where bytes pass as they are.
    constexpr Encoding(std::string_view name, const char* iconv_name)
        : name_{name}, iconv_name_{iconv_name} {}

    /// Takes PostgreSQL's names and aliases, ignoring case and punctuation. Null if there is none.
    static const Encoding* find(std::string_view name);
    static const Encoding& utf8();

    std::string_view name() const { return name_; }
    bool converts() const { return iconv_name_ != nullptr; }

    /// Validates (22021). Like from_utf8, it returns its input if nothing converts, and otherwise
    /// clears `scratch` and returns a view into it that is followed by a zero byte.
    std::string_view to_utf8(std::string_view client_bytes, Buffer& scratch) const;
    /// Throws 22P05 for a character that this encoding lacks.
    std::string_view from_utf8(std::string_view text, Buffer& scratch) const {
        return converts() ? encode(text, scratch) : text;
    }

private:
    std::string_view encode(std::string_view text, Buffer& scratch) const;

    std::string_view name_;
    const char* iconv_name_;
};

} // namespace notifyd::sql

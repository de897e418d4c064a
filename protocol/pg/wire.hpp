#pragma once

// Framing and fields of PostgreSQL's v3 protocol, the same in both directions.

#include "libcore/base/buffer.hpp"

#include <cstdint>
#include <cstring>
#include <optional>
#include <string_view>

namespace notifyd::pg {

inline constexpr std::size_t header_bytes = 5; ///< A type byte, then a length that counts itself.

inline std::uint32_t load_u32(const char* bytes) {
    std::uint32_t value = 0;
    std::memcpy(&value, bytes, sizeof value);
    return __builtin_bswap32(value);
}

inline void store_u32(char* bytes, std::uint32_t value) {
    value = __builtin_bswap32(value);
    std::memcpy(bytes, &value, sizeof value);
}

/// The size of the frame whose header is at `frame`, header included.
inline std::size_t frame_bytes(const char* frame) {
    return std::size_t{1} + load_u32(frame + 1);
}

struct Frame {
    char type;
    std::string_view body;
    std::size_t size() const { return header_bytes + body.size(); }
};

[[noreturn]] void throw_bad_length(std::size_t length, std::size_t max_body_bytes);
[[noreturn]] void throw_malformed(const char* problem);

/// The first frame of `input`, if all of it is there. A bad length is an Error as soon as the header
/// is there, so a lie cannot make us buffer.
[[nodiscard]] inline std::optional<Frame> decode_frame(std::string_view input, std::size_t max_body_bytes) {
    if (input.size() < header_bytes) {
        return std::nullopt;
    }
    const std::size_t length = load_u32(input.data() + 1);
    if (length < 4 || length - 4 > max_body_bytes) [[unlikely]] {
        throw_bad_length(length, max_body_bytes);
    }
    if (input.size() <= length) {
        return std::nullopt;
    }
    return Frame{input.front(), {input.data() + header_bytes, length - 4}};
}

/// Reads a frame's fields in order. Reading past the end is an Error (08P01).
class FieldReader {
public:
    explicit FieldReader(std::string_view body) : rest_{body} {}

    [[gnu::always_inline]] std::string_view bytes(std::size_t count) {
        if (count > rest_.size()) [[unlikely]] {
            throw_malformed("insufficient data left in message");
        }
        const std::string_view taken{rest_.data(), count};
        rest_.remove_prefix(count);
        return taken;
    }
    char byte() { return bytes(1).front(); }
    [[gnu::always_inline]] std::uint16_t u16() {
        const std::string_view two = bytes(2);
        return static_cast<std::uint16_t>(static_cast<unsigned char>(two[0]) << 8 |
                                          static_cast<unsigned char>(two[1]));
    }
    [[gnu::always_inline]] std::uint32_t u32() { return load_u32(bytes(4).data()); }
    std::int32_t i32() { return static_cast<std::int32_t>(u32()); }
    [[gnu::always_inline]] std::string_view string() {
        // Most names in the extended protocol are empty, and not worth a call to memchr.
        const std::size_t length = rest_.starts_with('\0') ? 0 : rest_.find('\0');
        if (length == std::string_view::npos) [[unlikely]] {
            throw_malformed("invalid string in message");
        }
        return {bytes(length + 1).data(), length};
    }
    std::string_view rest() const { return rest_; }
    void expect_end() const {
        if (!rest_.empty()) [[unlikely]] {
            throw_malformed("invalid message format");
        }
    }

private:
    std::string_view rest_;
};

/// Appends one frame to a buffer: `FrameWriter{out, 'C'}.string(tag).finish()`.
class FrameWriter {
public:
    FrameWriter(Buffer& out, char type) : out_{out}, start_{out.size()} { *out.extend(header_bytes) = type; }

    FrameWriter& byte(char value) {
        out_.push_back(value);
        return *this;
    }
    FrameWriter& u16(std::size_t value) {
        return byte(static_cast<char>(value >> 8)).byte(static_cast<char>(value));
    }
    FrameWriter& u32(std::uint32_t value) {
        store_u32(out_.extend(4), value);
        return *this;
    }
    FrameWriter& i32(std::int32_t value) { return u32(static_cast<std::uint32_t>(value)); }
    FrameWriter& bytes(std::string_view value) {
        out_.append(value);
        return *this;
    }
    FrameWriter& string(std::string_view value) { return bytes(value).byte('\0'); }
    void finish() {
        store_u32(out_.data() + start_ + 1, static_cast<std::uint32_t>(out_.size() - start_ - 1));
    }

private:
    Buffer& out_;
    std::size_t start_;
};

} // namespace notifyd::pg

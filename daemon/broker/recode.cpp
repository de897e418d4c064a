#include "daemon/broker/recode.hpp"

#include "libcore/base/text.hpp"
#include "libcore/queue/token.hpp"
#include "protocol/pg/notification.hpp"

namespace notifyd::broker {
namespace {

/// An error may quote the client's input, but need not send all of it back.
constexpr std::size_t max_report_bytes = 16 << 10;

void convert(std::string& text, const sql::Encoding& encoding) {
    text.resize(clip_utf8(text, max_report_bytes).size());
    if (!is_utf8(text)) {
        text = printable(text);
    }
    try {
        Buffer scratch;
        text = std::string{encoding.from_utf8(text, scratch)};
    } catch (const Error&) {
        std::ranges::replace_if(text, [](unsigned char byte) { return byte >= 0x80; }, '?');
    }
}

} // namespace

void recode(const routing::Delivery::Piece& piece, const sql::Settings& settings, std::uint32_t epoch,
            Buffer& scratch, Buffer& out) {
    const sql::Encoding& encoding = settings.encoding();
    const std::size_t token_bytes = settings.positions() ? queue::Token::text_bytes + 1 : 0;
    queue::Token token{epoch, piece.record.run_position()};
    token.offset = static_cast<std::uint32_t>(piece.position.since(token.run));

    // All frames of a run have one channel.
    std::string channel_storage;
    std::string_view channel =
        piece.frames.empty() ? "" : pg::decode_notification(piece.frames.data()).channel;
    const std::size_t payload_offset = pg::channel_offset + channel.size() + 1;
    if (encoding.converts()) {
        channel = channel_storage = encoding.from_utf8(channel, scratch);
    }
    for (std::string_view frames = piece.frames; !frames.empty();) {
        const std::size_t bytes = pg::frame_bytes(frames.data());
        const std::string_view payload =
            encoding.from_utf8({frames.data() + payload_offset, bytes - payload_offset - 1}, scratch);
        char* field = pg::write_header(out, 'A', 4 + channel.size() + 1 + token_bytes + payload.size() + 1);
        field = std::copy_n(frames.data() + pg::header_bytes, 4, field);
        field = std::copy_n(channel.data(), channel.size() + 1, field);
        token.offset += static_cast<std::uint32_t>(bytes);
        if (token_bytes != 0) {
            token.write(field);
            field[queue::Token::text_bytes] = ' ';
        }
        std::copy_n(payload.data(), payload.size() + 1, field + token_bytes);
        frames.remove_prefix(bytes);
    }
}

void write_report(Buffer& out, pg::Level level, Error content, const sql::Encoding& encoding) {
    for (std::string* const text : {&content.message, &content.detail, &content.hint}) {
        convert(*text, encoding);
    }
    pg::write_report(out, level, content);
}

} // namespace notifyd::broker

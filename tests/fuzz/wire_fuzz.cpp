// The input is read as a start-up packet, as a stream of frames, and as a position.
// Links: pg queue

#include "libcore/base/error.hpp"
#include "libcore/queue/token.hpp"
#include "protocol/pg/startup.hpp"
#include "protocol/pg/wire.hpp"
#include "tests/fuzz/target.hpp"

namespace notifyd {
namespace {

constexpr std::size_t max_body_bytes = 1000;

void read_startup(std::string_view input) {
    const auto startup = pg::decode_startup(input);
    if (!startup) {
        return;
    }
    require(startup->size <= input.size(), "a packet lies within the input");
    require(!pg::decode_startup(input.substr(0, startup->size - 1)), "a packet cut short is waited for");
    require(startup->kind != pg::Startup::Kind::start ||
                !(startup->user.empty() || startup->database.empty()),
            "a session has a user and a database");
}

/// The type's bits choose the kinds of the fields. Writing them back must give the same frame.
void copy_fields(const pg::Frame& frame, std::string_view bytes) {
    Buffer copy;
    pg::FrameWriter writer{copy, frame.type};
    pg::FieldReader fields{frame.body};
    for (unsigned index = 0; !fields.rest().empty(); ++index) {
        switch (static_cast<unsigned char>(frame.type) >> (index % 4 * 2) & 3) {
        case 0: writer.string(fields.string()); break;
        case 1: writer.byte(fields.byte()); break;
        case 2: writer.u16(fields.u16()); break;
        default:
            const std::string_view value = fields.bytes(static_cast<std::size_t>(fields.i32()));
            writer.u32(static_cast<std::uint32_t>(value.size())).bytes(value);
        }
    }
    writer.finish();
    require(copy.view() == bytes, "fields are written as they were read");
}

void read_frames(std::string_view input) {
    while (const auto frame = pg::decode_frame(input, max_body_bytes)) {
        const std::string_view bytes = input.substr(0, frame->size());
        require(!pg::decode_frame(bytes.substr(0, bytes.size() - 1), max_body_bytes),
                "a frame cut short is waited for");
        copy_fields(*frame, bytes);
        input.remove_prefix(bytes.size());
    }
    require(input.size() < pg::header_bytes + max_body_bytes, "no length makes us wait for too much");
}

void read_position(std::string_view input) {
    if (const auto token = queue::Token::parse(input)) {
        const auto again = queue::Token::parse(token->text());
        require(again && again->epoch == token->epoch && again->position() == token->position(),
                "a position survives being written");
    }
}

} // namespace

void fuzz(std::string_view input) {
    for (const auto read : {read_startup, read_frames, read_position}) {
        try {
            read(input);
        } catch (const Error& refusal) {
            require(!refusal.message.empty(), "a refusal says why");
        }
    }
}

} // namespace notifyd

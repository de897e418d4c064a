#include "protocol/cluster/envelope.hpp"

#include "protocol/cluster/numbers.hpp"

namespace notifyd::cluster {
namespace {

constexpr std::string_view magic = "NFYD";
constexpr int greeting_flag = 1;
constexpr int lost_flag = 2;

} // namespace

void write_envelope(const Envelope& envelope, char* header) {
    header += magic.copy(header, magic.size());
    *header++ = format_version;
    *header++ = static_cast<char>((envelope.greeting ? greeting_flag : 0) | (envelope.lost ? lost_flag : 0));
    *header++ = static_cast<char>(envelope.node.number);
    *header++ = 0;
    for (const std::uint64_t value :
         {envelope.node.id, envelope.node.started_us, envelope.settled, envelope.offset, envelope.boundary}) {
        store_u64(std::exchange(header, header + 8), value);
    }
}

std::variant<Envelope, Malformed> decode_envelope(std::string_view message) {
    if (message.size() <= magic.size() || !message.starts_with(magic)) {
        return Malformed{"it is not from notifyd"};
    }
    if (message[4] != format_version) {
        return other_version;
    }
    if (message.size() < envelope_bytes) {
        return Malformed{"its header is cut short"};
    }
    const char* const header = message.data();
    const Envelope envelope{.node = {.id = load_u64(header + 8),
                                     .started_us = load_u64(header + 16),
                                     .number = static_cast<std::uint8_t>(header[6])},
                            .greeting = (header[5] & greeting_flag) != 0,
                            .lost = (header[5] & lost_flag) != 0,
                            .settled = load_u64(header + 24),
                            .offset = load_u64(header + 32),
                            .boundary = load_u64(header + 40),
                            .data = message.substr(envelope_bytes)};
    if ((header[5] & ~(greeting_flag | lost_flag)) != 0 || header[7] != 0 || envelope.node.number == 0) {
        return Malformed{"its header has an unknown flag, or no node number"};
    }
    if (envelope.settled > envelope.offset || envelope.offset > envelope.boundary ||
        envelope.boundary >= max_offset) {
        return Malformed{"its offsets are out of order"};
    }
    return envelope;
}

} // namespace notifyd::cluster

// Links: cluster
// The input is messages of a cluster's stream, with '|' between them.

#include "daemon/cluster/receiver.hpp"
#include "libcore/base/text.hpp"
#include "protocol/pg/notification.hpp"
#include "tests/fuzz/target.hpp"

#include <spdlog/spdlog.h>

namespace notifyd {
namespace {

void check_envelope(std::string_view message) {
    const auto decoded = cluster::decode_envelope(message);
    if (const auto* const envelope = std::get_if<cluster::Envelope>(&decoded)) {
        std::string again(cluster::envelope_bytes, '\0');
        write_envelope(*envelope, again.data());
        require(again.append(envelope->data) == message, "an accepted message is written as it was read");
    }
}

/// Reads the run as a worker would, trusting it.
void check_run(const queue::Run& run) {
    if (run.header.kind != queue::RunKind::notifications) {
        return;
    }
    std::string again;
    std::size_t count = 0;
    for (; again.size() < run.body.size(); ++count) {
        const pg::Notification notification = pg::decode_notification(run.body.data() + again.size());
        require(notification.channel == queue::channel_of(run.key), "a frame is on its run's channel");
        require(is_utf8(notification.payload) && notification.payload.find('\0') == std::string_view::npos,
                "a payload is text");
        again.resize(again.size() + notification.frame_bytes());
        pg::encode(notification, &*(again.end() - static_cast<std::ptrdiff_t>(notification.frame_bytes())));
    }
    require(again == run.body && count == run.header.notifications, "a run is whole frames");
}

} // namespace

void fuzz(std::string_view input) {
    spdlog::set_level(spdlog::level::off);
    static queue::Queue queue{{.ring_bytes = 4 * queue::page_bytes, .workers = 1}};
    const queue::Member member{queue, 0};
    const auto shared = std::make_unique<cluster::Shared>();
    cluster::Numbering::start(queue, *shared, 1);
    cluster::Numbering numbering{queue, *shared};
    cluster::Receiver receiver{member, *shared, numbering};

    const auto commit = [&] {
        const queue::Position before = queue.head();
        require(receiver.commit(), "what a receiver gathers fits an empty ring");
        for (queue::Position at = before; at < queue.head(); at = queue.run_at(at).end()) {
            check_run(queue.run_at(at));
        }
    };
    for (std::int64_t sequence = 1; !input.empty(); ++sequence) {
        const std::string_view message = take_until(input, '|');
        check_envelope(message);
        while (!receiver.take({static_cast<std::uint64_t>(sequence), sequence}, message)) {
            commit();
        }
    }
    commit();
}

} // namespace notifyd

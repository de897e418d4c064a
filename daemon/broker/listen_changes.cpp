#include "daemon/broker/listen_changes.hpp"

#include <fmt/format.h>
#include <unordered_set>

namespace notifyd::broker {
namespace {

struct Outcome {
    routing::Subscribe target;
    bool wanted = false;
    bool left = false; ///< At some point in the transaction.
};

/// One for each channel or prefix named, in order. `changes` has no unlisten_all.
std::vector<Outcome> outcomes_of(std::span<const ListenChange> changes) {
    std::vector<Outcome> outcomes;
    std::array<std::unordered_map<std::string_view, std::size_t, NameHash>, 2> seen;
    for (const auto& [kind, target] : changes) {
        const auto [entry, is_new] = seen.at(target.prefix ? 1 : 0).emplace(target.key, outcomes.size());
        Outcome& outcome = is_new ? outcomes.emplace_back(Outcome{target}) : outcomes[entry->second];
        std::optional<queue::Token>& after = outcome.target.after;
        outcome.wanted = kind == ListenChange::Kind::listen;
        if (!outcome.wanted) {
            outcome.left = true;
            after.reset();
        } else if (target.after && (!after || target.after->position() < after->position())) {
            after = target.after;
        }
    }
    return outcomes;
}

Error already_listening(const routing::Subscribe& target) {
    return {sqlstate::object_not_in_prerequisite_state,
            fmt::format("already listening to \"{}\" from a later position", queue::channel_of(target.key)),
            "Unlisten first, in the same transaction."};
}

} // namespace

NetChange net_change(std::span<const ListenChange> changes, const routing::Router& router,
                     routing::Listener& listener) {
    const auto last_reset = std::find_if(changes.rbegin(), changes.rend(), [](const ListenChange& change) {
        return change.kind == ListenChange::Kind::unlisten_all;
    });
    const bool left_all = last_reset != changes.rend();

    NetChange net;
    std::unordered_set<const routing::Subscription*> kept;
    for (Outcome& outcome : outcomes_of({last_reset.base(), changes.end()})) {
        routing::Subscription* current = router.find(listener, outcome.target.key, outcome.target.prefix);
        const std::optional<queue::Token>& after = outcome.target.after;
        if (current != nullptr && (!outcome.wanted || (after && (outcome.left || left_all)))) {
            if (!left_all) {
                net.dropped.push_back(current);
            }
            current = nullptr;
        }
        if (current != nullptr) {
            if (after && after->position() < current->start) {
                throw already_listening(outcome.target);
            }
            kept.insert(current);
        } else if (outcome.wanted) {
            net.resumes |= after.has_value();
            net.added.push_back(std::move(outcome.target));
        }
    }
    if (left_all) {
        for (auto& [topic, subscription] : listener.subscriptions) {
            if (!kept.contains(&subscription)) {
                net.dropped.push_back(&subscription);
            }
        }
    }
    return net;
}

} // namespace notifyd::broker

#pragma once

#include "daemon/relay/leases.hpp"

#include <map>
#include <unordered_set>

namespace notifyd::relay {

/// A relay's side of the leases: which workers want each channel, and how far the upstream is with it.
class Demand {
public:
    struct Change {
        std::string channel;
        bool listen;
    };

    void take(unsigned worker, const Ask& ask);
    void forget_worker(unsigned worker);

    /// The next LISTEN or UNLISTEN that the upstream needs. It counts as sent.
    std::optional<Change> next_change();
    /// Counts a LISTEN as sent that nobody has asked for.
    void expect(std::string_view channel) { channels_[std::string{channel}].stage = Stage::sent; }
    /// Ignored unless the last change of the channel was a LISTEN.
    void grant(const std::string& channel, queue::Position since);
    void refuse(const std::string& channel, const std::string& why);

    /// By worker.
    std::map<unsigned, std::vector<Answer>> take_answers() { return std::exchange(answers_, {}); }
    std::size_t channels() const { return channels_.size(); }

private:
    enum class Stage { absent, sent, granted };
    struct Channel {
        std::map<unsigned, std::uint64_t> tickets; ///< By worker.
        Stage stage = Stage::absent;
        queue::Position since;
    };

    void review(const std::string& name, Channel& channel);

    NameMap<Channel> channels_;
    std::unordered_set<std::string, NameHash> to_review_;
    std::map<unsigned, std::vector<Answer>> answers_;
};

} // namespace notifyd::relay

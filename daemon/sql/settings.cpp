// Where a session's values are kept, and how transactions undo them.

#include "daemon/sql/settings.hpp"

#include "daemon/sql/setting_table.hpp"
#include "protocol/pg/wire.hpp"
#include "protocol/sql/errors.hpp"
#include "protocol/sql/limits.hpp"
#include "protocol/sql/words.hpp"

namespace notifyd::sql {
namespace {

/// Null for an application's own setting.
const Definition* definition_of(std::size_t id) {
    return id < definitions().size() ? &definitions()[id] : nullptr;
}

bool has_trait(std::size_t id, Definition::Trait trait) {
    return id < definitions().size() && definitions()[id].has(trait);
}

void check_custom_name(std::string_view name) {
    constexpr std::size_t longest_bytes = 255;
    if (canonical_setting_name(name).size() > longest_bytes) {
        exceed_limit("the length of a setting's name", longest_bytes);
    }
    const auto reject = [&](std::string_view detail) {
        problem(state::invalid_name, "invalid configuration parameter name \"{}\"", name)
            .detail(detail)
            .raise();
    };
    if (lowered(name).starts_with("notifyd.")) {
        reject("\"notifyd\" is a reserved prefix.");
    }
    for (std::string_view rest = name; !rest.empty();) {
        const std::string_view part = take_until(rest, '.');
        if (part.empty() || !starts_word(part.front()) || !std::ranges::all_of(part, word_digit) ||
            name.ends_with('.')) {
            reject("Custom parameter names must be two or more simple identifiers separated by dots.");
        }
    }
}

} // namespace

struct Settings::Changes {
    struct Undo {
        Id id;
        bool local;
        std::optional<std::string> before;
        std::size_t log_bytes; ///< Up to and including this entry.
    };

    std::vector<Entry> values;        ///< They hide at_start_.
    std::vector<Entry> last_reported; ///< For those that have been changed since.
    std::vector<std::string> custom_names;
    std::vector<Undo> undo;
};

Settings::Settings() = default;
Settings::Settings(Settings&&) noexcept = default;
Settings& Settings::operator=(Settings&&) noexcept = default;
Settings::~Settings() = default;

Settings::Changes& Settings::changes() {
    if (!changes_) {
        changes_ = std::make_unique<Changes>();
    }
    return *changes_;
}

std::optional<Settings::Id> Settings::find(std::string_view name) const {
    if (const Definition* const known = find_definition(name)) {
        return static_cast<Id>(known - definitions().data());
    }
    for (std::size_t index = 0; changes_ && index < changes_->custom_names.size(); ++index) {
        if (equal_ignoring_case(changes_->custom_names[index], name)) {
            return static_cast<Id>(definitions().size() + index);
        }
    }
    return std::nullopt;
}

Settings::Id Settings::find_or_add(std::string_view name) {
    if (!find(name)) {
        check_custom_name(name);
        if (changes().custom_names.size() == limits::custom_settings) {
            exceed_limit("the number of custom settings", limits::custom_settings);
        }
        changes().custom_names.emplace_back(name);
    }
    return *find(name);
}

std::string_view Settings::value_at_start(Id id) const {
    if (const auto entry = std::ranges::find(at_start_, id, &Entry::id); entry != at_start_.end()) {
        return entry->value;
    }
    if (has_trait(id, Definition::of_transaction)) {
        return value_of(id - 1);
    }
    const Definition* const known = definition_of(id);
    return known == nullptr ? "" : known->name == "session_authorization" ? user() : known->initial;
}

std::string_view Settings::value_of(Id id) const {
    if (changes_) {
        if (const auto entry = std::ranges::find(changes_->values, id, &Entry::id);
            entry != changes_->values.end()) {
            return entry->value;
        }
    }
    return value_at_start(id);
}

std::string Settings::get(std::string_view name) const {
    const std::optional<Id> id = find(name);
    if (!id) {
        reject_setting_name(name);
    }
    return std::string{value_of(*id)};
}

std::int64_t Settings::milliseconds(std::string_view name) const {
    const std::string value = get(name);
    return parse_setting_number(*find_definition(name), value);
}

std::string Settings::checked(Id id, std::string_view proposed) const {
    if (proposed.size() > limits::setting_bytes) {
        exceed_limit("the size in bytes of a setting", limits::setting_bytes);
    }
    const Definition* const known = definition_of(id);
    if (known == nullptr) {
        return std::string{proposed};
    }
    if (known->check == nullptr) {
        problem(state::cannot_change_setting, "parameter \"{}\" cannot be changed", known->name).raise();
    }
    if (known->has(Definition::of_identity) && proposed != user_ && proposed != value_at_start(id)) {
        problem(state::insufficient_privilege, "permission denied to set {} \"{}\"",
                known->name == "role" ? "role" : "session authorization", proposed)
            .raise();
    }
    return known->check(*known, proposed, value_of(id));
}

void Settings::check_mode_change(Id id, std::string_view value) const {
    const std::string_view name = definitions()[id].name;
    const auto reject = [](std::string_view complaint) {
        problem(state::active_sql_transaction, "{} before any query", complaint).raise();
    };
    if (name == "transaction_deferrable") {
        reject("SET TRANSACTION [NOT] DEFERRABLE must be called");
    } else if (value != value_of(id) && value != "on") {
        reject(value == "off" ? "transaction read-write mode must be set"
                              : "SET TRANSACTION ISOLATION LEVEL must be called");
    }
}

void Settings::start_with(std::string_view name, std::string_view value) {
    Buffer unused; // Nothing has validated the start-up message's text.
    const Id id = find_or_add(Encoding::utf8().to_utf8(name, unused));
    std::string kept = checked(id, value);
    Encoding::utf8().to_utf8(kept, unused);
    std::erase_if(at_start_, [&](const Entry& entry) { return entry.id == id; });
    if (kept != value_at_start(id) && !has_trait(id, Definition::of_transaction)) {
        at_start_.push_back({id, std::move(kept)});
    }
    refresh(id);
}

void Settings::set(std::string_view name, std::optional<std::string_view> value, bool local) {
    const Id id = find_or_add(name);
    std::optional<std::string> kept = checked(id, value.value_or(value_at_start(id)));
    if (has_trait(id, Definition::of_transaction)) {
        if (queried_) {
            check_mode_change(id, *kept);
        }
        return change(id, std::move(kept), true);
    }
    if (const Id mode = id + 1; has_trait(mode, Definition::of_transaction)) {
        change(mode, std::string{value_of(mode)}, true); // A new default is for later transactions.
    }
    if (!value || kept == value_at_start(id)) {
        kept.reset();
    }
    change(id, std::move(kept), local);
}

void Settings::reset_all() {
    if (!changes_) {
        return;
    }
    std::vector<Id> changed;
    for (const Entry& entry : changes_->values) {
        changed.push_back(entry.id);
    }
    for (const Id id : changed) {
        if (id >= definitions().size()) {
            change(id, std::nullopt, false);
        } else if (!has_trait(id, Definition::of_transaction)) {
            set(definitions()[id].name, std::nullopt, false);
        }
    }
}

void Settings::change(Id id, std::optional<std::string> value, bool local) {
    if (!value && !changes_) {
        return;
    }
    auto& [values, last_reported, custom_names, undo] = changes();
    const auto entry = std::ranges::find(values, id, &Entry::id);
    std::optional<std::string> before = entry == values.end() ? std::nullopt : std::optional{entry->value};
    const std::size_t log_bytes =
        (undo.empty() ? 0 : undo.back().log_bytes) + sizeof(Changes::Undo) + (before ? before->size() : 0);
    if (log_bytes > limits::setting_undo_bytes) {
        exceed_limit("the size in bytes of the settings changed in the transaction",
                     limits::setting_undo_bytes);
    }
    undo.push_back({id, local, std::move(before), log_bytes});
    ++undo_entries_;
    store(id, std::move(value));
}

void Settings::store(Id id, std::optional<std::string> value) {
    auto& [values, last_reported, custom_names, undo] = changes();
    if (has_trait(id, Definition::reported) && std::ranges::count(last_reported, id, &Entry::id) == 0) {
        last_reported.push_back({id, std::string{value_of(id)}});
        unreported_ = true;
    }
    std::erase_if(values, [&](const Entry& entry) { return entry.id == id; });
    if (value) {
        values.push_back({id, std::move(*value)});
    }
    refresh(id);
    measure();
}

void Settings::measure() {
    std::size_t bytes = changes_->undo.empty() ? 0 : changes_->undo.back().log_bytes;
    for (const Entry& entry : changes_->values) {
        bytes += entry.value.size();
    }
    memory_bytes_ = static_cast<std::uint32_t>(bytes);
}

/// Keeps the copies that are read for every message.
void Settings::refresh(Id id) {
    const std::string_view value = value_of(id);
    switch (id < definitions().size() ? code_of(definitions()[id].name) : 0) {
    case "client_encoding"_w: encoding_ = Encoding::find(value); break;
    case "notifyd.positions"_w: positions_ = value == "on"; break;
    case "idle_session_timeout"_w:
    case "idle_in_transaction_session_timeout"_w:
    case "transaction_timeout"_w: has_set_session_timeout_ |= value != "0"; break;
    case "client_min_messages"_w:
        hidden_severities_ = value == "error" ? 2 : value == "warning" ? 1 : 0;
        break;
    default: break;
    }
}

void Settings::rollback_to(std::size_t mark) {
    for (; undo_entries_ > mark; --undo_entries_) {
        Changes::Undo last = std::move(changes_->undo.back());
        changes_->undo.pop_back();
        store(last.id, std::move(last.before));
    }
}

void Settings::settle(bool committed, bool chain) {
    std::vector<Entry> modes;
    for (Id id = 0; chain && id < definitions().size(); ++id) {
        if (has_trait(id, Definition::of_transaction)) {
            modes.push_back({id, std::string{value_of(id)}});
        }
    }
    // Going backwards, a commit undoes each setting's local changes until it meets a lasting one.
    std::vector<bool> lasting(definitions().size() + limits::custom_settings);
    std::vector<Changes::Undo> undo = std::exchange(changes_->undo, {});
    undo_entries_ = 0;
    for (auto entry = undo.rbegin(); entry != undo.rend(); ++entry) {
        lasting[entry->id] = lasting[entry->id] || (committed && !entry->local);
        if (!lasting[entry->id]) {
            store(entry->id, std::move(entry->before));
        }
    }
    measure();
    for (Entry& mode : modes) {
        change(mode.id, std::move(mode.value), true);
    }
}

void Settings::write_report(Buffer& out) {
    const auto write = [&](Id id) {
        Buffer scratch;
        std::string_view value = value_of(id);
        try {
            value = encoding_->from_utf8(value, scratch);
        } catch (const Error&) { // Only a user's name can be so, and that is as the client sent it.
            value = value_of(id);
        }
        pg::FrameWriter{out, 'S'}.string(definitions()[id].name).string(value).finish();
    };
    for (Id id = 0; !greeted_ && id < definitions().size(); ++id) {
        if (has_trait(id, Definition::reported)) {
            write(id);
        }
    }
    for (const Entry& old : changes_ ? std::exchange(changes_->last_reported, {}) : std::vector<Entry>{}) {
        if (greeted_ && old.value != value_of(old.id)) {
            write(old.id);
        }
    }
    greeted_ = true;
    unreported_ = false;
}

} // namespace notifyd::sql

#include "config/json.hpp"

#include "config/settings.hpp"

#include <nlohmann/json.hpp>

namespace notifyd::config {
namespace {

using nlohmann::json;

template <class Owner>
concept HasRows = std::is_aggregate_v<Owner>;

template <HasRows Owner>
json pack(const Owner& owner);
template <HasRows Owner>
void unpack(const json& object, Owner& owner);

template <class Value>
json pack(const Value& value) {
    return value;
}
template <class Value>
void unpack(const json& packed, Value& value) {
    packed.get_to(value);
}

json pack(Duration time) {
    return static_cast<std::uint64_t>(time.count());
}
void unpack(const json& packed, Duration& time) {
    time = Duration{packed.get<std::int64_t>()};
}

template <class Value>
json pack(const std::vector<Value>& values) {
    json list = json::array();
    for (const Value& value : values) {
        list.push_back(pack(value));
    }
    return list;
}
template <class Value>
void unpack(const json& list, std::vector<Value>& values) {
    values.clear();
    for (const json& item : list) {
        unpack(item, values.emplace_back());
    }
}

template <class Value>
json pack(const std::optional<Value>& value) {
    return value ? pack(*value) : json{};
}
template <class Value>
void unpack(const json& packed, std::optional<Value>& value) {
    value.reset();
    if (!packed.is_null()) {
        unpack(packed, value.emplace());
    }
}

/// Calls `visit(key, member)` for the rows, and for the members that are not rows.
template <class Owner>
void for_each_member(Owner& owner, const auto& visit) {
    using Plain = std::remove_const_t<Owner>;
    for (const auto& row : rows<Plain>()) {
        std::visit([&](auto member) { visit(row.setting.key, owner.*member); }, row.member);
    }
    if constexpr (std::is_same_v<Plain, Tls>) {
        visit("certificate_pem", owner.certificate_pem);
        visit("key_pem", owner.key_pem);
    } else if constexpr (std::is_same_v<Plain, Config>) {
        visit("user", owner.users);
        visit("tls", owner.tls);
        visit("relay", owner.relays);
        visit("cluster", owner.cluster);
    }
}

template <HasRows Owner>
json pack(const Owner& owner) {
    json object = json::object();
    for_each_member(owner, [&](std::string_view key, const auto& value) { object[key] = pack(value); });
    return object;
}

template <HasRows Owner>
void unpack(const json& object, Owner& owner) {
    for_each_member(owner, [&](std::string_view key, auto& value) {
        if (const auto found = object.find(key); found != object.end()) {
            unpack(*found, value);
        }
    });
}

} // namespace

void to_json(json& object, const Config& config) {
    object = pack(config);
}

void from_json(const json& object, Config& config) {
    unpack(object, config);
}

} // namespace notifyd::config

#include "daemon/sql/functions.hpp"

#include "daemon/sql/json.hpp"
#include "daemon/sql/setting_table.hpp"
#include "daemon/sql/settings.hpp"
#include "protocol/sql/characters.hpp"
#include "protocol/sql/errors.hpp"

namespace notifyd::sql {
namespace {

Value notify(const Call& call) {
    call.host().notify(call[0].text(), call[1].text());
    return Value::of_void();
}

/// A NULL prefix is refused here, since the empty one that it would pass for may mean every channel.
template <bool Prefix>
std::string_view subscription_name(const Call& call) {
    if (Prefix && call[0].null()) {
        problem(state::null_not_allowed, "channel prefix cannot be NULL").raise();
    }
    return call[0].text();
}

template <bool Prefix>
Value listen(const Call& call) {
    Listen request{.name = subscription_name<Prefix>(call), .prefix = Prefix};
    if (call.arguments.size() > 1 && !call[1].null()) {
        request.after = call[1].text();
    }
    call.context.charge(16 * limits::operation_work);
    call.host().listen(request);
    return Value::of_void();
}

template <bool Prefix>
Value unlisten(const Call& call) {
    call.context.charge(16 * limits::operation_work);
    call.host().unlisten(subscription_name<Prefix>(call), Prefix);
    return Value::of_void();
}

Value listening_channels(const Call& call) {
    const std::vector<std::string> channels = call.host().listening_channels();
    const std::span<Value> items = call.context.values(channels.size());
    std::ranges::transform(channels, items.begin(), [&](const std::string& name) { return call.text(name); });
    return Value::of_items(items);
}

Value queue_usage(const Call& call) {
    call.context.charge(1024 * limits::operation_work); // It looks at every worker's listeners.
    return Value::of_real(call.host().queue_usage());
}

Value position(const Call& call) {
    call.context.charge(32 * limits::operation_work);
    return call.text(call.host().position());
}

Value wakeup_stats(const Call& call) {
    const auto counters = call.host().wakeup_stats();
    const std::span<Value> items = call.context.values(counters.size());
    std::ranges::transform(counters, items.begin(), Value::of_integer);
    return Value::of_items(items);
}

Value reset_wakeup_stats(const Call& call) {
    call.context.charge(256 * limits::operation_work);
    call.host().reset_wakeup_stats();
    return Value::of_void();
}

/// The first schema in search_path that a new PostgreSQL database would have.
Value current_schema(const Call& call) {
    const std::string path = call.host().settings().get("search_path");
    call.context.charge_parsing(path);
    for (std::string_view rest = path; !rest.empty();) {
        const std::string_view item = trim(take_until(rest, ','));
        const std::string schema{item.size() > 2 && item.starts_with('"') ? item.substr(1, item.size() - 2)
                                                                          : lowered(item)};
        if (schema == "public" || schema == "pg_catalog" || schema == "information_schema") {
            return call.text(schema);
        }
    }
    return {};
}

/// Finding a name may compare it with that of every setting.
void charge_look_up(const Call& call) {
    call.context.charge(16 * limits::operation_work + call[0].size() * limits::custom_settings);
}

Value current_setting(const Call& call) {
    charge_look_up(call);
    const Settings& settings = call.host().settings();
    const bool missing_ok = call.arguments.size() > 1 && call[1].integer() != 0;
    return missing_ok && !settings.knows(call[0].text()) ? Value{} : call.text(settings.get(call[0].text()));
}

Value set_config(const Call& call) {
    if (call[0].null()) {
        problem(state::null_not_allowed, "SET requires parameter name").raise();
    }
    charge_look_up(call);
    call.context.charge(256 * limits::operation_work);
    call.context.charge_parsing(call[1].text());
    Settings& settings = call.host().settings();
    settings.set(call[0].text(), call[1].null() ? std::nullopt : std::optional{call[1].text()},
                 !call[2].null() && call[2].integer() != 0);
    return call.text(settings.get(call[0].text()));
}

Value repeat(const Call& call) {
    const std::string_view part = call[0].text();
    const std::size_t bytes =
        part.size() * static_cast<std::size_t>(std::max<std::int64_t>(call[1].integer(), 0));
    if (bytes == 0) {
        return Value::of_text("");
    }
    char* const text = call.context.allocate_value(bytes);
    for (std::size_t filled = part.copy(text, bytes); filled < bytes; filled *= 2) {
        std::copy_n(text, std::min(filled, bytes - filled), text + filled);
    }
    return Value::of_text({text, bytes});
}

void append_key(std::string& out, const Type& type, Value key, Context& context) {
    if (key.null()) {
        problem(state::null_not_allowed, "null value not allowed for object key").raise();
    }
    if (type.category == Category::array || &type == &type::json) {
        problem(state::invalid_parameter_value, "key value must be scalar, not array, composite, or json")
            .raise();
    }
    const std::size_t start = out.size();
    append_json(out, type, key, context);
    if (out[start] != '"') {
        out.insert(start, 1, '"').push_back('"');
    }
}

Value json_build_object(const Call& call) {
    if (call.arguments.size() % 2 != 0) {
        problem(state::invalid_parameter_value, "argument list must have even number of elements")
            .hint("The arguments of json_build_object() must consist of alternating keys and values.")
            .raise();
    }
    thread_local std::string
        out; // Kept for its memory. The arguments have been evaluated, so calls do not nest.
    out.assign("{");
    std::size_t index = 0;
    for (const Node& argument : call.node.arguments) {
        const bool key = index % 2 == 0;
        out += index == 0 ? "" : key ? ", " : " : ";
        (key ? append_key : append_json)(out, *argument.type, call[index++], call.context);
    }
    const Value object = call.text(out += '}');
    if (out.capacity() > limits::slice_work) {
        std::string{}.swap(out);
    }
    return object;
}

Value series(const Call& call) {
    const Value step = call.arguments.size() > 2 ? call[2] : Value::of_integer(1);
    if (step.integer() == 0) {
        problem(state::invalid_parameter_value, "step size cannot equal zero").raise();
    }
    return call.context.keep(std::array{call[0], call[1], step});
}

Value user(const Call& call) {
    return call.text(call.host().settings().user());
}
Value database(const Call& call) {
    return call.text(call.host().database());
}
Value now(const Call& call) {
    return Value::of_integer(call.host().transaction_start_us());
}

using enum Function::Trait;
namespace signatures {

constexpr const Type* text = &type::text;
constexpr const Type* name = &type::name;
constexpr const Type* int4 = &type::int4;
constexpr const Type* int8 = &type::int8;
constexpr const Type* boolean = &type::boolean;
constexpr const Type* nothing = &type::nothing;

/// Overloads are next to each other.
constexpr auto functions = std::to_array<Function>({
    {"pg_notify", nothing, {text, text}, notify, takes_null},
    {"pg_listening_channels", text, {}, listening_channels, yields_rows},
    {"pg_notification_queue_usage", &type::float8, {}, queue_usage},
    {"pg_get_async_wakeup_stats",
     int8,
     {},
     wakeup_stats,
     yields_rows,
     "signaled_needed|avoided_wakeups|already_advancing|signaled_uncertain|already_ahead|necessary_wakeups|"
     "unnecessary_wakeups"},
    {"pg_reset_async_wakeup_stats", nothing, {}, reset_wakeup_stats},

    {"notifyd_listen", nothing, {text}, listen<false>, takes_null},
    {"notifyd_listen", nothing, {text, text}, listen<false>, takes_null},
    {"notifyd_listen_prefix", nothing, {text}, listen<true>, takes_null},
    {"notifyd_listen_prefix", nothing, {text, text}, listen<true>, takes_null},
    {"notifyd_unlisten", nothing, {text}, unlisten<false>, takes_null},
    {"notifyd_unlisten_prefix", nothing, {text}, unlisten<true>, takes_null},
    {"notifyd_position", text, {}, position},

    {"pg_backend_pid", int4, {}, [](const Call& call) { return Value::of_integer(call.host().pid()); }},
    {"version",
     text,
     {},
     [](const Call& call) { return call.text(fmt::format("PostgreSQL {}", server_version)); }},
    {"current_schema", name, {}, current_schema},
    {"current_database", name, {}, database},
    {"current_catalog", name, {}, database},
    {"current_user", name, {}, user},
    {"current_role", name, {}, user},
    {"session_user", name, {}, user},
    {"user", name, {}, user},
    {"current_setting", text, {text}, current_setting},
    {"current_setting", text, {text, boolean}, current_setting},
    {"set_config", text, {text, text, boolean}, set_config, takes_null},
    {"pg_is_in_recovery", boolean, {}, [](const Call&) { return Value::of_bool(false); }},
    // No function takes a lock, so all of them are released.
    {"pg_advisory_unlock_all", nothing, {}, [](const Call&) { return Value::of_void(); }},
    {"now", &type::timestamptz, {}, now},
    {"current_timestamp", &type::timestamptz, {}, now},
    {"transaction_timestamp", &type::timestamptz, {}, now},

    {"repeat", text, {text, int4}, repeat},
    {"json_build_object", &type::json, {}, json_build_object, takes_null | takes_anything},
    {"generate_series", int4, {int4, int4}, series, yields_rows | yields_series},
    {"generate_series", int8, {int8, int8}, series, yields_rows | yields_series},
    {"generate_series", int4, {int4, int4, int4}, series, yields_rows | yields_series},
    {"generate_series", int8, {int8, int8, int8}, series, yields_rows | yields_series},
    {"unnest", nullptr, {}, [](const Call& call) { return call[0]; }, yields_rows | takes_array},
    {"json_array_elements_text",
     text,
     {&type::json},
     [](const Call& call) { return json_array_items(call[0].text(), call.context); },
     yields_rows,
     "value"},
});

} // namespace signatures
} // namespace

std::span<const Function> find_functions(std::string_view wanted) {
    const auto* const first = std::ranges::find(signatures::functions, wanted, &Function::name);
    return {first, std::find_if(first, signatures::functions.end(),
                                [&](const Function& each) { return each.name != wanted; })};
}

Value collect(const Call& call) {
    return call.context.keep(call.arguments);
}

} // namespace notifyd::sql

#include "protocol/sql/words.hpp"

namespace notifyd::sql {
namespace {

struct Group {
    std::uint8_t roles;
    std::string_view words;
};

constexpr std::array groups{
    Group{
        not_a_column | not_a_function,
        "all analyse analyze and any array as asc asymmetric both case cast check collate column constraint "
        "create current_catalog current_date current_role current_time current_timestamp current_user "
        "default "
        "deferrable desc distinct do else end except false fetch for foreign from grant group having in "
        "initially intersect into lateral leading limit localtime localtimestamp not null offset on only or "
        "order placing primary references returning select session_user some symmetric system_user table "
        "then "
        "to trailing true union unique user using variadic when where window with"},
    Group{not_a_column,
          "authorization binary collation concurrently cross current_schema freeze full ilike "
          "inner is isnull join left like natural notnull outer overlaps right similar tablesample "
          "verbose"},
    Group{
        not_a_function,
        "between bigint bit boolean char character coalesce dec decimal exists extract float greatest "
        "grouping "
        "inout int integer interval least national nchar none normalize nullif numeric out overlay position "
        "precision real row setof smallint substring time timestamp treat trim values varchar xmlattributes "
        "xmlconcat xmlelement xmlexists xmlforest xmlnamespaces xmlparse xmlpi xmlroot xmlserialize "
        "xmltable"},
    Group{needs_as,
          "array as char character create day except fetch filter for from grant group having hour "
          "intersect into isnull limit minute month notnull offset on order over overlaps precision "
          "returning second to union varying where window with within without year"},
    Group{
        foreign_statement,
        "alter analyse analyze call checkpoint cluster comment copy create declare delete drop explain fetch "
        "grant import insert load lock merge move reassign refresh reindex revoke security table truncate "
        "update vacuum values"},
    Group{foreign_clause,
          "except fetch for group having intersect into limit offset order union where window"},
    Group{foreign_infix, "and at between collate ilike in like not operator or overlaps similar"},
};

struct Table {
    static constexpr std::size_t slots = 1024;
    std::array<Code, slots> codes{};
    std::array<std::uint8_t, slots> roles{};

    /// The word's slot, or the empty one where it would go.
    constexpr std::size_t slot_of(Code word) const {
        std::size_t slot = word * 0x9E3779B97F4A7C15 >> 54;
        while (codes[slot] != 0 && codes[slot] != word) {
            slot = (slot + 1) % slots;
        }
        return slot;
    }
};

constexpr Table table = [] {
    Table made;
    for (Group group : groups) {
        while (!group.words.empty()) {
            const Code word = code_of(take_until(group.words, ' '));
            const std::size_t slot = made.slot_of(word);
            made.codes[slot] = word;
            made.roles[slot] |= group.roles;
        }
    }
    return made;
}();

} // namespace

std::uint8_t roles_of(Code word) {
    return table.roles[table.slot_of(word)];
}

} // namespace notifyd::sql

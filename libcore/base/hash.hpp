#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <string_view>
#include <unordered_map>

namespace notifyd {

struct HashKey {
    std::uint64_t low, high;
};

/// SipHash-1-3: without the key, nobody can choose names that collide. It is written out because
/// it runs once per queue entry, and setting up OpenSSL's costs several times the hash itself.
[[nodiscard]] std::uint64_t keyed_hash(HashKey key, std::string_view bytes);

/// For every table whose keys a client chooses.
struct NameHash {
    using is_transparent = void;
    std::size_t operator()(std::string_view name) const;
};

template <class Value>
using NameMap = std::unordered_map<std::string, Value, NameHash, std::equal_to<>>;

} // namespace notifyd

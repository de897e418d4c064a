#pragma once

#include "config/load.hpp"

namespace notifyd::config {

struct Invocation {
    Sources sources;
    bool check = false;
    std::string text; ///< For --help and --version: print it, and do nothing else.
};

/// Throws Invalid.
[[nodiscard]] Invocation parse_flags(int count, const char* const* words);

} // namespace notifyd::config

// Catch2 2 has no compiled main.
#define CATCH_CONFIG_MAIN
#include "tests/unit/catch.hpp"

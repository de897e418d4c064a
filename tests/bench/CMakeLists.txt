# Built by ./dev bench alone: benchmarks are not tests.
file(GLOB sources CONFIGURE_DEPENDS mechanisms/*.cpp)
add_executable(bench_mechanisms EXCLUDE_FROM_ALL ${sources})
target_link_libraries(bench_mechanisms PRIVATE queue Threads::Threads)
add_custom_target(benchmarks DEPENDS bench_mechanisms)

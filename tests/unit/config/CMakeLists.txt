notifyd_unit_tests(config config control)
target_compile_definitions(unit_config PRIVATE NOTIFYD_SOURCE_DIR="${PROJECT_SOURCE_DIR}")

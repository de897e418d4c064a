# The unit names the programs by their full path, and `cmake --install --prefix` decides that late.
install(CODE "
    set(programs [[${CMAKE_INSTALL_BINDIR}]])
    get_filename_component(prefix \"\${CMAKE_INSTALL_PREFIX}/\" ABSOLUTE)
    cmake_path(ABSOLUTE_PATH programs BASE_DIRECTORY \"\${prefix}\")
    configure_file([[${CMAKE_CURRENT_SOURCE_DIR}/notifyd.service.in]]
                   [[${CMAKE_CURRENT_BINARY_DIR}/notifyd.service]] @ONLY)
")
install(FILES ${CMAKE_CURRENT_BINARY_DIR}/notifyd.service notifyd.socket DESTINATION lib/systemd/system)
install(FILES notifyd.sysusers DESTINATION lib/sysusers.d RENAME notifyd.conf)

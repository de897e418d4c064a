# Adds every folder at or just below the given ones that has a CMakeLists.txt.
function(notifyd_add_folders)
    foreach(root ${ARGN})
        file(GLOB lists CONFIGURE_DEPENDS ${root}/CMakeLists.txt ${root}/*/CMakeLists.txt)
        foreach(list ${lists})
            get_filename_component(folder ${list} DIRECTORY)
            add_subdirectory(${folder})
        endforeach()
    endforeach()
endfunction()

# notifyd_library(NAME DEPENDENCY...): this folder's sources, but for main.cpp.
function(notifyd_library name)
    file(GLOB sources CONFIGURE_DEPENDS *.cpp)
    list(FILTER sources EXCLUDE REGEX "/main\\.cpp$")
    add_library(${name} STATIC ${sources})
    target_link_libraries(${name} PUBLIC ${ARGN})
endfunction()

# notifyd_program(NAME DEPENDENCY...): this folder's main.cpp, installed.
function(notifyd_program name)
    add_executable(${name} main.cpp)
    target_link_libraries(${name} PRIVATE ${ARGN})
    install(TARGETS ${name})
endfunction()

# notifyd_unit_tests(NAME DEPENDENCY...): this folder's Catch2 tests, as the program unit_NAME.
function(notifyd_unit_tests name)
    file(GLOB sources CONFIGURE_DEPENDS *.cpp)
    add_executable(unit_${name} ${sources})
    target_link_libraries(unit_${name} PRIVATE catch_main ${ARGN})
    add_test(NAME ${name} COMMAND unit_${name})
    set_tests_properties(${name} PROPERTIES TIMEOUT 300)
endfunction()

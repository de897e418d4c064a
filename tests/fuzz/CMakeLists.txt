# Each NAME_fuzz.cpp becomes the program fuzz_NAME, linked with what its "// Links:" line names. It is a
# libFuzzer program in the build that ./run makes, and otherwise a test that replays corpus/NAME.txt.
add_custom_target(fuzzers)
add_library(fuzz_replay OBJECT replay.cpp)

file(GLOB sources CONFIGURE_DEPENDS *_fuzz.cpp)
foreach(source ${sources})
    get_filename_component(name ${source} NAME)
    string(REPLACE "_fuzz.cpp" "" name ${name})
    file(STRINGS ${source} links REGEX "^// Links: ")
    string(REPLACE "// Links: " "" links "${links}")
    separate_arguments(links)

    add_executable(fuzz_${name} ${source})
    target_link_libraries(fuzz_${name} PRIVATE ${links})
    add_dependencies(fuzzers fuzz_${name})
    if(NOTIFYD_SANITIZE MATCHES fuzzer)
        target_link_options(fuzz_${name} PRIVATE -fsanitize=fuzzer)
    else()
        target_link_libraries(fuzz_${name} PRIVATE fuzz_replay)
        add_test(NAME fuzz_${name} COMMAND fuzz_${name} ${CMAKE_CURRENT_SOURCE_DIR}/corpus/${name}.txt)
        set_tests_properties(fuzz_${name} PROPERTIES TIMEOUT 300)
    endif()
endforeach()

# Records are written out with only the fields that a test cares about.
add_compile_options(-Wno-missing-field-initializers)

file(GLOB tests CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} test_*.c)
file(GLOB helpers CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} *.c)
list(REMOVE_ITEM helpers ${tests} preload.c)

add_library(unit_support STATIC ${helpers})
target_link_libraries(unit_support PUBLIC kshim_analyzer ${CMOCKA_LIBRARY})
target_compile_definitions(unit_support PUBLIC KSHIM_PROGRAM="$<TARGET_FILE:kshim>"
                                               DOCS="${PROJECT_SOURCE_DIR}/docs/"
                                               SAMPLES="${PROJECT_SOURCE_DIR}/traces/samples/")

# Stands in for libkshim.so. It is preloaded into programs that have no sanitizer run time.
add_library(unit_preload MODULE preload.c)
target_compile_options(unit_preload PRIVATE -fno-sanitize=all)
target_link_options(unit_preload PRIVATE -fno-sanitize=all)

foreach(test ${tests})
  string(REGEX REPLACE "^test_|[.]c$" "" name ${test})
  add_executable(unit_${name} ${test})
  target_link_libraries(unit_${name} PRIVATE unit_support)
  add_dependencies(unit_${name} kshim)
  add_test(NAME unit.${name} COMMAND unit_${name})
  set_tests_properties(unit.${name} PROPERTIES LABELS unit TIMEOUT 120)
endforeach()

foreach(test unit_run unit_eval_runs)
  target_compile_definitions(${test} PRIVATE PRELOAD_LIBRARY="$<TARGET_FILE:unit_preload>")
  add_dependencies(${test} unit_preload)
endforeach()

# It looks up its own functions, as a report would those of a traced program.
target_compile_options(unit_names PRIVATE -g)
target_link_options(unit_names PRIVATE -Wl,--build-id=0x0123456789abcdef)

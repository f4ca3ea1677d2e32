enable_language(ASM)

file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.c *.S)
add_library(kshim_shim SHARED ${sources} $<TARGET_OBJECTS:kshim_kernels>)
add_dependencies(kshim_shim kshim_kernels)
set_target_properties(kshim_shim PROPERTIES
  OUTPUT_NAME kshim
  LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}
  C_VISIBILITY_PRESET hidden
  LINK_DEPENDS ${CMAKE_CURRENT_SOURCE_DIR}/exports.map)
target_link_libraries(kshim_shim PRIVATE cuda_headers kshim_traces kshim_config)
# A square root is then one instruction, and no call to libm.
target_compile_options(kshim_shim PRIVATE -fno-math-errno)
target_link_options(kshim_shim PRIVATE
  -Wl,--exclude-libs,ALL -Wl,--version-script=${CMAKE_CURRENT_SOURCE_DIR}/exports.map
  -Wl,-z,defs -Wl,-z,now -Wl,-z,nodelete)

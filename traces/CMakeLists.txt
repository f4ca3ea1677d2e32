# Static copies, because this library goes into libkshim.so, which may need only libc.
find_library(ZSTD_STATIC_LIBRARY libzstd.a REQUIRED)
find_library(XXHASH_STATIC_LIBRARY libxxhash.a REQUIRED)
find_package(Threads REQUIRED)

file(GLOB sources CONFIGURE_DEPENDS *.c)
add_library(kshim_traces STATIC ${sources})
set_target_properties(kshim_traces PROPERTIES C_VISIBILITY_PRESET hidden)
target_link_libraries(kshim_traces PUBLIC ${ZSTD_STATIC_LIBRARY} ${XXHASH_STATIC_LIBRARY}
                                          Threads::Threads)

# Static copies, because this library goes into libkshim.so, which may need only libc.
find_library(ZSTD_STATIC_LIBRARY libzstd.a REQUIRED)
find_library(XXHASH_STATIC_LIBRARY libxxhash.a REQUIRED)
find_package(Threads REQUIRED)

add_library(kshim_traces STATIC bytes.c control.c decoder.c encoder.c file.c format.c layers.c
                                median.c paths.c queue.c reader.c settings.c writer.c)
set_target_properties(kshim_traces PROPERTIES C_VISIBILITY_PRESET hidden)
target_link_libraries(kshim_traces PUBLIC ${ZSTD_STATIC_LIBRARY} ${XXHASH_STATIC_LIBRARY}
                                          Threads::Threads)

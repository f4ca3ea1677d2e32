find_library(JANSSON_LIBRARY jansson REQUIRED)
find_library(DW_LIBRARY dw REQUIRED)
# Static where there is the choice, so that a copy of kshim needs no more on a server.
find_library(PCRE2_LIBRARY NAMES libpcre2-8.a pcre2-8 REQUIRED)
find_library(UTF8PROC_LIBRARY NAMES libutf8proc.a utf8proc REQUIRED)

# All but main.c, so that the unit tests can link it.
file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.c)
list(FILTER sources EXCLUDE REGEX /main[.]c$)
add_library(kshim_analyzer STATIC ${sources})
target_link_libraries(kshim_analyzer PUBLIC kshim_traces kshim_config ${JANSSON_LIBRARY}
                                            ${DW_LIBRARY} ${PCRE2_LIBRARY} ${UTF8PROC_LIBRARY} m)

add_executable(kshim main.c)
target_link_libraries(kshim PRIVATE kshim_analyzer)
set_target_properties(kshim PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})

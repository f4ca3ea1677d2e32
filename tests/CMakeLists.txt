find_library(CMOCKA_LIBRARY cmocka REQUIRED)

add_subdirectory(unit)
if(KSHIM_HAVE_CUDA)
  add_subdirectory(standin)
  add_subdirectory(host)
  add_subdirectory(programs)
  add_subdirectory(gpu)
endif()

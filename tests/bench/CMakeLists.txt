if(TARGET standin_cuda)
  add_executable(bench_launches launches.c)
  target_link_libraries(bench_launches PRIVATE standin_cuda m)
  set_target_properties(bench_launches PROPERTIES
                        RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests/programs)
endif()

add_executable(bench_long_trace long_trace.c)
target_link_libraries(bench_long_trace PRIVATE kshim_analyzer)

if(NOT TARGET kernel_device)
  return()
endif()
find_library(BENCH_LIBRARY_cublas cublas HINTS ${KSHIM_CUDA_ROOT}/lib64 ${KSHIM_CUDA_ROOT}/lib)
if(NOT BENCH_LIBRARY_cublas)
  message(STATUS "The CUDA toolkit has no libcublas: not building bench_kernels")
  return()
endif()

add_executable(bench_kernels kernels.c)
target_link_libraries(bench_kernels PRIVATE kernel_device ${BENCH_LIBRARY_cublas})
# It must find cuBLAS at run time, but not the toolkit's stub of libcuda.
cmake_path(GET BENCH_LIBRARY_cublas PARENT_PATH cublas_folder)
target_link_options(bench_kernels PRIVATE -Wl,-rpath,${cublas_folder})
set_target_properties(bench_kernels PROPERTIES SKIP_BUILD_RPATH ON
                      RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests/programs)

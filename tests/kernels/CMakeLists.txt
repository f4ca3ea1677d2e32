# kshim's own kernels, apart from the shim: their host versions, and the real ones against those.

add_library(kernel_operands STATIC operands.c)
target_link_libraries(kernel_operands PUBLIC m)

foreach(name compare gemm memory probe tolerance)
  add_executable(kernels_${name} test_${name}.c)
  target_link_libraries(kernels_${name} PRIVATE kernel_operands ${CMOCKA_LIBRARY})
  add_test(NAME kernels.${name} COMMAND kernels_${name})
  set_tests_properties(kernels.${name} PROPERTIES LABELS unit TIMEOUT 120)
endforeach()

# The CUDA driver cannot map its memory in a process that has ASan's shadow.
if(KSHIM_SANITIZE OR NOT KSHIM_HAVE_CUDA)
  return()
endif()
find_library(KERNELS_LIBRARY_cuda cuda HINTS ${KSHIM_CUDA_ROOT}/lib64 ${KSHIM_CUDA_ROOT}/lib
             PATH_SUFFIXES stubs)
if(NOT KERNELS_LIBRARY_cuda)
  message(STATUS "The CUDA toolkit has no libcuda: not building own_kernels")
  return()
endif()

add_library(kernel_device STATIC device.c)
target_link_libraries(kernel_device PRIVATE kshim_kernels
                      PUBLIC kernel_operands cuda_headers ${KERNELS_LIBRARY_cuda})

add_executable(own_kernels own_kernels.c own_compare.c own_gemm.c own_memory.c)
target_link_libraries(own_kernels PRIVATE kernel_device)
# The toolkit's libcuda is a stub, which must not be found at run time.
set_target_properties(own_kernels PROPERTIES SKIP_BUILD_RPATH ON
                      RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests/programs)

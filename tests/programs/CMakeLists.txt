# Programs to run under the shim, and the tests' own CUPTI and cuBLAS tools. None knows of kshim.

# The CUDA driver cannot map its memory in a process that has ASan's shadow.
if(KSHIM_SANITIZE)
  return()
endif()

set(toolkit_folders lib64 lib lib64/stubs lib/stubs extras/CUPTI/lib64)
list(TRANSFORM toolkit_folders PREPEND ${KSHIM_CUDA_ROOT}/)
foreach(library cuda cudart cudart_static cublas cupti)
  find_library(PROGRAMS_LIBRARY_${library} ${library} HINTS ${toolkit_folders} PATH_SUFFIXES stubs)
  if(NOT PROGRAMS_LIBRARY_${library})
    message(STATUS "The CUDA toolkit has no lib${library}: not building tests/programs")
    return()
  endif()
endforeach()
find_library(PROGRAMS_LIBRARY_jansson NAMES libjansson.a jansson REQUIRED)
find_package(Threads REQUIRED)

add_library(static_runtime INTERFACE)
target_link_libraries(static_runtime INTERFACE cuda_headers ${PROGRAMS_LIBRARY_cudart_static}
                      stdc++ m rt ${CMAKE_DL_LIBS} Threads::Threads)
add_library(shared_runtime INTERFACE)
target_link_libraries(shared_runtime INTERFACE cuda_headers ${PROGRAMS_LIBRARY_cudart} stdc++ m
                      Threads::Threads)

set(nvcc_flags -O2 -I${PROJECT_SOURCE_DIR} -Xcompiler=-g,-fPIC,-Wall,-Wextra
    -gencode=arch=compute_80,code=sm_80 -gencode=arch=compute_86,code=sm_86
    -gencode=arch=compute_90,code=sm_90 -gencode=arch=compute_90,code=compute_90)
if(KSHIM_WERROR)
  list(APPEND nvcc_flags -Werror=all-warnings -Xcompiler=-Werror)
endif()

# CMake's CUDA language would hand the project's C warning options to nvcc.
function(nvcc_compile output source)
  add_custom_command(
    OUTPUT ${output}
    COMMAND ${KSHIM_NVCC} ${nvcc_flags} ${ARGN} -MD -MF ${output}.d
            -o ${CMAKE_CURRENT_BINARY_DIR}/${output} ${CMAKE_CURRENT_SOURCE_DIR}/${source}
    DEPENDS ${source}
    DEPFILE ${output}.d
    VERBATIM)
endfunction()

function(add_cuda_program name source runtime)
  nvcc_compile(${name}.o ${source} -c ${ARGN})
  add_executable(${name} ${name}.o)
  set_target_properties(${name} PROPERTIES LINKER_LANGUAGE C)
  target_link_libraries(${name} PRIVATE ${runtime})
endfunction()

add_cuda_program(server server/ops.cu static_runtime)
target_sources(server PRIVATE server/checkpoint.c server/engine.c server/main.c server/model.c)
target_link_libraries(server PRIVATE ${PROGRAMS_LIBRARY_cublas} ${PROGRAMS_LIBRARY_jansson})

add_executable(make_checkpoint server/make_checkpoint.c)
target_link_libraries(make_checkpoint PRIVATE m)

add_cuda_program(count_turns count_turns.cu static_runtime)
add_cuda_program(queues queues.cu static_runtime)

add_cuda_program(graphs graphs.cu static_runtime)
target_link_libraries(graphs PRIVATE ${PROGRAMS_LIBRARY_cublas})
add_cuda_program(hazards hazards.cu static_runtime)
add_cuda_program(planted planted/planted.cu static_runtime)
add_cuda_program(crowded planted/crowded.cu static_runtime)
add_cuda_program(read_buffer read_buffer.cu static_runtime)
add_cuda_program(summing ab/summing.cu static_runtime)
add_cuda_program(launch_runtime_static launch/runtime.cu static_runtime)
add_cuda_program(launch_runtime_shared launch/runtime.cu shared_runtime)
add_cuda_program(launch_runtime_per_thread launch/runtime.cu static_runtime
                 --default-stream=per-thread)

set(tally_image ${CMAKE_CURRENT_BINARY_DIR}/tally.fatbin)
nvcc_compile(tally.fatbin launch/kernels.cu -fatbin)
add_custom_target(tally_image DEPENDS tally.fatbin)
set_source_files_properties(launch/driver.c PROPERTIES OBJECT_DEPENDS ${tally_image})
foreach(name launch_driver launch_driver_per_thread)
  add_executable(${name} launch/driver.c)
  add_dependencies(${name} tally_image)
  target_compile_definitions(${name} PRIVATE TALLY_IMAGE_PATH="${tally_image}")
  target_link_libraries(${name} PRIVATE cuda_headers ${PROGRAMS_LIBRARY_cuda})
  # The toolkit's libcuda is a stub, which must not be found at run time.
  set_target_properties(${name} PROPERTIES SKIP_BUILD_RPATH ON)
endforeach()
target_compile_definitions(launch_driver_per_thread PRIVATE CUDA_API_PER_THREAD_DEFAULT_STREAM)

# Twins that come ready compiled. PTX and a cubin are each for one architecture.
function(add_twin output source)
  list(FILTER nvcc_flags EXCLUDE REGEX "^-gencode")
  nvcc_compile(${output} ${source} ${ARGN})
  add_custom_target(make_${output} ALL DEPENDS ${output})
endfunction()

add_twin(twin.ptx twins/compiled.cu -ptx -arch=compute_80)
foreach(architecture sm_80 sm_86 sm_90)
  add_twin(twin.${architecture}.cubin twins/compiled.cu -cubin -arch=${architecture})
  add_twin(row_sums.${architecture}.cubin ab/row_sums.cu -cubin -arch=${architecture})
endforeach()

add_library(kernel_log MODULE tools/kernel_log.c)
target_link_libraries(kernel_log PRIVATE cuda_headers ${PROGRAMS_LIBRARY_cupti})

add_library(faulty_cublas MODULE tools/faulty_cublas.c)
target_link_libraries(faulty_cublas PRIVATE cuda_headers ${CMAKE_DL_LIBS})

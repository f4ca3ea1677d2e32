enable_language(ASM)

set(fatbin ${CMAKE_CURRENT_BINARY_DIR}/module.fatbin)
set(stamps ${CMAKE_CURRENT_BINARY_DIR}/stamp.fatbin)
set(nvcc_flags -O3 -I${PROJECT_SOURCE_DIR} -gencode=arch=compute_75,code=compute_75)
foreach(arch 80 86 90a)
  list(APPEND nvcc_flags -gencode=arch=compute_${arch},code=sm_${arch})
endforeach()
if(KSHIM_WERROR)
  list(APPEND nvcc_flags -Werror=all-warnings)
endif()
file(GLOB_RECURSE device_sources CONFIGURE_DEPENDS *.cuh *.h)
add_custom_command(
  OUTPUT ${fatbin}
  COMMAND ${KSHIM_NVCC} -fatbin ${nvcc_flags} -o ${fatbin} ${CMAKE_CURRENT_SOURCE_DIR}/module.cu
  DEPENDS module.cu ${device_sources}
  VERBATIM)

add_custom_command(
  OUTPUT ${stamps}
  COMMAND ${KSHIM_NVCC} -fatbin ${nvcc_flags} -o ${stamps} ${CMAKE_CURRENT_SOURCE_DIR}/stamp.cu
  DEPENDS stamp.cu
  VERBATIM)

add_library(kshim_kernels OBJECT image.S ${fatbin} ${stamps})
set_source_files_properties(image.S PROPERTIES OBJECT_DEPENDS "${fatbin};${stamps}"
  COMPILE_DEFINITIONS "KERNELS_FATBIN=\"${fatbin}\";STAMPS_FATBIN=\"${stamps}\"")

/* All of kshim's device code, as one module. */
#include "kernels/compare.cuh"
#include "kernels/flush.cuh"
#include "kernels/gemm.cuh"
#include "kernels/pages.cuh"

/* The cubin that cublas.c loads. It is never run: what counts is the names. */
extern "C" __global__ void gemm_scale()
{
}

extern "C" __global__ void gemm_accumulate()
{
}

/* A plug-in that links cuBLAS, as a Python extension does. Built once for each copy of it. */
#include <cublas_v2.h>

static cublasHandle_t handle;

__attribute__((constructor)) static void handle_create(void)
{
    cublasCreate(&handle);
}

/* c += a b, where a is m x k and b is k x n. */
int multiply(int m, int n, int k, const float *a, const float *b, float *c, cudaStream_t stream)
{
    const float one = 1;
    cublasSetStream(handle, stream);
    return (int)cublasSgemm(handle, CUBLAS_OP_N, CUBLAS_OP_N, m, n, k, &one, a, m, b, k, &one, c,
                            m);
}

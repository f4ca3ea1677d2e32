/* A stand-in for cuBLAS with one product: fp32, no transposes. It is built twice, and as with two
 * real copies in one process, a handle from one is of no use to the other. */
#include "tests/standin/standin.h"

#include <cublas_v2.h>

__asm__(".pushsection .rodata\n"
        ".balign 8\n"
        "cublas_cubin: .incbin \"" CUBLAS_CUBIN "\"\n"
        ".popsection");
extern const char cublas_cubin[] __attribute__((visibility("hidden")));

struct cublasContext {
    CUfunction scale, accumulate;
    CUstream stream;
};

struct product {
    const float *a, *b;
    float *c;
    int m, n, k, lda, ldb, ldc;
    float alpha, beta;
};

static struct cublasContext only_handle;

static bool scale(const struct standin_launch *launch)
{
    const struct product *p = (const void *)launch->params;
    for (int column = 0; column < p->n; column++)
        for (float *c = &p->c[(size_t)column * p->ldc], *end = c + p->m; c < end; c++)
            *c = p->beta != 0 ? p->beta * *c : 0;
    return true;
}

static bool accumulate(const struct standin_launch *launch)
{
    const struct product *p = (const void *)launch->params;
    for (int column = 0; column < p->n; column++)
        for (int row = 0; row < p->m; row++)
            for (int i = 0; i < p->k; i++)
                p->c[column * p->ldc + row] +=
                    p->alpha * p->a[i * p->lda + row] * p->b[column * p->ldb + i];
    return true;
}

static cublasStatus_t handle_check(cublasHandle_t handle)
{
    return handle == &only_handle ? CUBLAS_STATUS_SUCCESS : CUBLAS_STATUS_NOT_INITIALIZED;
}

cublasStatus_t cublasCreate_v2(cublasHandle_t *handle)
{
    static const struct standin_kernel kernels[] = {
        {"gemm_scale", scale, {sizeof(struct product)}},
        {"gemm_accumulate", accumulate, {sizeof(struct product)}},
        {NULL},
    };
    static const struct standin_code code = {.kernels = kernels};
    CUmodule module;
    standin_define(&code);
    if (cuModuleLoadData(&module, cublas_cubin) ||
        cuModuleGetFunction(&only_handle.scale, module, kernels[0].name) ||
        cuModuleGetFunction(&only_handle.accumulate, module, kernels[1].name))
        return CUBLAS_STATUS_NOT_INITIALIZED;
    *handle = &only_handle;
    return CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t cublasSetStream_v2(cublasHandle_t handle, cudaStream_t stream)
{
    handle->stream = stream;
    return handle_check(handle);
}

cublasStatus_t cublasGetStream_v2(cublasHandle_t handle, cudaStream_t *stream)
{
    *stream = handle->stream;
    return handle_check(handle);
}

cublasStatus_t cublasGetPointerMode_v2(cublasHandle_t handle, cublasPointerMode_t *mode)
{
    *mode = CUBLAS_POINTER_MODE_HOST;
    return handle_check(handle);
}

cublasStatus_t cublasGetMathMode(cublasHandle_t handle, cublasMath_t *mode)
{
    *mode = CUBLAS_DEFAULT_MATH;
    return handle_check(handle);
}

cublasStatus_t cublasGemmEx(cublasHandle_t handle, cublasOperation_t transpose_a,
                            cublasOperation_t transpose_b, int m, int n, int k, const void *alpha,
                            const void *a, cudaDataType a_type, int lda, const void *b,
                            cudaDataType b_type, int ldb, const void *beta, void *c,
                            cudaDataType c_type, int ldc, cublasComputeType_t compute,
                            cublasGemmAlgo_t algorithm)
{
    (void)algorithm;
    if (handle_check(handle))
        return handle_check(handle);
    if (transpose_a || transpose_b || a_type || b_type || c_type || compute != CUBLAS_COMPUTE_32F)
        return CUBLAS_STATUS_NOT_SUPPORTED;
    struct product product = {
        a, b, c, m, n, k, lda, ldb, ldc, *(const float *)alpha, *(const float *)beta};
    void *params[] = {&product};
    if (cuLaunchKernel(handle->scale, 1, 1, 1, 1, 1, 1, 0, handle->stream, params, NULL) ||
        cuLaunchKernel(handle->accumulate, 1, 1, 1, 1, 1, 1, 0, handle->stream, params, NULL))
        return CUBLAS_STATUS_EXECUTION_FAILED;
    return CUBLAS_STATUS_SUCCESS;
}

/* The inner call goes through the symbol table, as the real library's calls to cuBLASLt do. */
cublasStatus_t cublasSgemm_v2(cublasHandle_t handle, cublasOperation_t transpose_a,
                              cublasOperation_t transpose_b, int m, int n, int k,
                              const float *alpha, const float *a, int lda, const float *b, int ldb,
                              const float *beta, float *c, int ldc)
{
    return cublasGemmEx(handle, transpose_a, transpose_b, m, n, k, alpha, a, CUDA_R_32F, lda, b,
                        CUDA_R_32F, ldb, beta, c, CUDA_R_32F, ldc, CUBLAS_COMPUTE_32F,
                        CUBLAS_GEMM_DEFAULT);
}

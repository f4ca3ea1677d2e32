/* The wrappers of cuBLAS's matrix products. */
#include "shim/audit/footprints.h"
#include "shim/hook/blas_types.h"
#include "shim/hook/counting.h"
#include "shim/hook/lookup.h"
#include "shim/hook/work_product.h"

#define BLAS_LIBRARY "libcublas.so"
#define MATH_MODE_BITS 7U /* those above are flags */

struct blas_operand {
    const void *address;
    cudaDataType type;
    int64_t leading, stride;
};

struct blas_call {
    const char *function;
    cublasHandle_t handle;
    cublasOperation_t op_a, op_b;
    int64_t m, n, k, batch;
    const void *alpha, *beta;
    struct blas_operand a, b, c;
    cublasComputeType_t compute;
    cublasGemmAlgo_t algorithm;
    bool indirect;
    bool is_vector; /* B and C are vectors, and `leading` is their increment */
};

/* The handle's mode, or one of the old tensor-core algorithms, lets an fp32 product use less. */
static void mode_apply(struct product *product, const struct blas_call *call, cublasMath_t mode)
{
    unsigned math = mode & MATH_MODE_BITS;
    if (call->compute != CUBLAS_COMPUTE_32F || call->a.type != CUDA_R_32F)
        return;
    bool tensor_algorithm = call->algorithm >= CUBLAS_GEMM_DEFAULT_TENSOR_OP &&
                            call->algorithm <= CUBLAS_GEMM_ALGO15_TENSOR_OP;
    if (math == CUBLAS_TF32_TENSOR_OP_MATH)
        product->compute = ELEMENT_TF32;
    else if (math == CUBLAS_TENSOR_OP_MATH || tensor_algorithm)
        product->compute = ELEMENT_F16;
}

static struct matrix operand_matrix(struct product *product, const struct blas_call *call,
                                    const struct blas_operand *operand, bool transposed)
{
    struct matrix matrix = product_matrix(product, operand->address, operand->type,
                                          operand->leading, operand->stride, transposed);
    matrix.indirect = call->indirect;
    return matrix;
}

static bool blas_begin(const void *real, const struct blas_call *call)
{
    if (!work_product_wanted())
        return false;
    if (counting_product(call->function, call->a.address, call->b.address))
        return true;
    const struct blas *blas = blas_beside(real, BLAS_LIBRARY);
    struct product product = {.function = call->function, .alpha = call->alpha, .beta = call->beta};
    cublasPointerMode_t pointers;
    cublasMath_t mode;
    if (!call->handle || !blas->GetStream_v2 || !blas->GetPointerMode_v2 || !blas->GetMathMode ||
        blas->GetStream_v2(call->handle, &product.stream) ||
        blas->GetPointerMode_v2(call->handle, &pointers) || blas->GetMathMode(call->handle, &mode))
        return false;

    product.factors_on_device = pointers == CUBLAS_POINTER_MODE_DEVICE;
    product.d = operand_matrix(&product, call, &call->c, call->is_vector);
    product.gemm = (struct gemm){
        .a = operand_matrix(&product, call, &call->a, call->op_a != CUBLAS_OP_N),
        .b = operand_matrix(&product, call, &call->b, call->op_b != CUBLAS_OP_N || call->is_vector),
        .c = product.d,
        .m = call->m,
        .n = call->n,
        .k = call->k,
        .batch = call->batch,
    };
    product_set_precision(&product, call->compute);
    mode_apply(&product, call, mode);
    footprints_expect_product(&product);
    return work_product_begin(&product);
}

// NOLINTBEGIN(bugprone-macro-parentheses): parameter and argument lists bring their own
#define HOOK(name, params, args, ...)                                                              \
    HOOK_WRAPPERS(cublasStatus_t, hook_##name, #name, BLAS_LIBRARY, params, ({                     \
                      cublasStatus_t(*forward) params = real;                                      \
                      bool begun = blas_begin(                                                     \
                          real, &(struct blas_call){.function = #name, .handle = h, __VA_ARGS__}); \
                      cublasStatus_t status = forward args;                                        \
                      if (begun)                                                                   \
                          work_product_end(status == CUBLAS_STATUS_SUCCESS);                       \
                      status;                                                                      \
                  }),                                                                              \
                  CUBLAS_STATUS_NOT_INITIALIZED)
// NOLINTEND(bugprone-macro-parentheses)

// clang-format off
#define HEAD(size) cublasHandle_t h, cublasOperation_t ta, cublasOperation_t tb, size m, size n, size k, const void *alpha
#define HEAD_ARGS h, ta, tb, m, n, k, alpha
#define FIELDS .op_a = ta, .op_b = tb, .m = m, .n = n, .k = k, .alpha = alpha, .beta = beta
#define OPERANDS(at, bt, ct, as, bs, cs) .a = {a, at, lda, as}, .b = {b, bt, ldb, bs}, .c = {c, ct, ldc, cs}

/* `size` is int, or int64_t in the functions whose names end in _64. */
#define TYPED(plain, batched, strided, size, type, precision) \
    HOOK(plain, (HEAD(size), const void *a, size lda, const void *b, size ldb, const void *beta, void *c, size ldc), \
         (HEAD_ARGS, a, lda, b, ldb, beta, c, ldc), FIELDS, OPERANDS(type, type, type, 0, 0, 0), .batch = 1, .compute = (precision)) \
    HOOK(batched, (HEAD(size), const void *a, size lda, const void *b, size ldb, const void *beta, void *c, size ldc, size count), \
         (HEAD_ARGS, a, lda, b, ldb, beta, c, ldc, count), FIELDS, OPERANDS(type, type, type, 0, 0, 0), .batch = count, .compute = (precision), .indirect = true) \
    HOOK(strided, (HEAD(size), const void *a, size lda, long long as, const void *b, size ldb, long long bs, const void *beta, void *c, size ldc, long long cs, size count), \
         (HEAD_ARGS, a, lda, as, b, ldb, bs, beta, c, ldc, cs, count), FIELDS, OPERANDS(type, type, type, as, bs, cs), .batch = count, .compute = (precision))

#define MIXED_PARAMS(size) HEAD(size), const void *a, cudaDataType at, size lda, const void *b, cudaDataType bt, size ldb, const void *beta, void *c, cudaDataType ct, size ldc
#define MIXED_ARGS HEAD_ARGS, a, at, lda, b, bt, ldb, beta, c, ct, ldc
#define MIXED(suffix, size) \
    HOOK(cublasSgemmEx##suffix, (MIXED_PARAMS(size)), (MIXED_ARGS), FIELDS, OPERANDS(at, bt, ct, 0, 0, 0), .batch = 1, .compute = CUBLAS_COMPUTE_32F) \
    HOOK(cublasGemmEx##suffix, (MIXED_PARAMS(size), cublasComputeType_t compute, cublasGemmAlgo_t algorithm), (MIXED_ARGS, compute, algorithm), \
         FIELDS, OPERANDS(at, bt, ct, 0, 0, 0), .batch = 1, .compute = compute, .algorithm = algorithm) \
    HOOK(cublasGemmBatchedEx##suffix, (MIXED_PARAMS(size), size count, cublasComputeType_t compute, cublasGemmAlgo_t algorithm), (MIXED_ARGS, count, compute, algorithm), \
         FIELDS, OPERANDS(at, bt, ct, 0, 0, 0), .batch = count, .compute = compute, .algorithm = algorithm, .indirect = true) \
    HOOK(cublasGemmStridedBatchedEx##suffix, \
         (HEAD(size), const void *a, cudaDataType at, size lda, long long as, const void *b, cudaDataType bt, size ldb, long long bs, const void *beta, \
          void *c, cudaDataType ct, size ldc, long long cs, size count, cublasComputeType_t compute, cublasGemmAlgo_t algorithm), \
         (HEAD_ARGS, a, at, lda, as, b, bt, ldb, bs, beta, c, ct, ldc, cs, count, compute, algorithm), \
         FIELDS, OPERANDS(at, bt, ct, as, bs, cs), .batch = count, .compute = compute, .algorithm = algorithm) \
    HOOK(cublasSgemv_v2##suffix, \
         (cublasHandle_t h, cublasOperation_t ta, size m, size n, const void *alpha, const void *a, size lda, const void *b, size ldb, const void *beta, void *c, size ldc), \
         (h, ta, m, n, alpha, a, lda, b, ldb, beta, c, ldc), .op_a = ta, .m = ta == CUBLAS_OP_N ? m : n, .n = 1, .k = ta == CUBLAS_OP_N ? n : m, \
         .alpha = alpha, .beta = beta, OPERANDS(CUDA_R_32F, CUDA_R_32F, CUDA_R_32F, 0, 0, 0), .batch = 1, .compute = CUBLAS_COMPUTE_32F, .is_vector = true)

TYPED(cublasSgemm_v2, cublasSgemmBatched, cublasSgemmStridedBatched, int, CUDA_R_32F, CUBLAS_COMPUTE_32F)
TYPED(cublasHgemm, cublasHgemmBatched, cublasHgemmStridedBatched, int, CUDA_R_16F, CUBLAS_COMPUTE_16F)
TYPED(cublasDgemm_v2, cublasDgemmBatched, cublasDgemmStridedBatched, int, CUDA_R_64F, CUBLAS_COMPUTE_64F)
TYPED(cublasSgemm_v2_64, cublasSgemmBatched_64, cublasSgemmStridedBatched_64, int64_t, CUDA_R_32F, CUBLAS_COMPUTE_32F)
TYPED(cublasHgemm_64, cublasHgemmBatched_64, cublasHgemmStridedBatched_64, int64_t, CUDA_R_16F, CUBLAS_COMPUTE_16F)
MIXED(, int)
MIXED(_64, int64_t)
// clang-format on

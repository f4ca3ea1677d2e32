/* The wrapper of cublasLtMatmul. */
#include "shim/audit/footprints.h"
#include "shim/hook/blas_types.h"
#include "shim/hook/counting.h"
#include "shim/hook/lookup.h"
#include "shim/hook/work_product.h"

#define LT_LIBRARY "libcublasLt.so"

/* Newer than the oldest toolkit that builds this file. */
#define LAYOUT_BATCH_MODE 8 /* nonzero for arrays of pointers */
#define DESCRIPTION_A_SCALE_MODE 31
#define DESCRIPTION_B_SCALE_MODE 32
#define SCALE_OUTER_VECTOR 3

struct reading {
    const struct blas *blas;
    cublasLtMatmulDesc_t description;
    struct product product;
};

struct layout {
    struct matrix matrix;
    int64_t rows, columns;
    int32_t batch;
};

/* A getter wants the attribute's exact size, and tells it when given none. Values are read into
 * the low bytes of a zeroed word. One that this cuBLAS does not know reads as 0, its default. */
static uint64_t description_get(const struct reading *reading,
                                cublasLtMatmulDescAttributes_t attribute)
{
    uint64_t value = 0;
    size_t size = 0;
    if (!reading->blas->LtMatmulDescGetAttribute(reading->description, attribute, NULL, 0, &size) &&
        size <= sizeof value)
        reading->blas->LtMatmulDescGetAttribute(reading->description, attribute, &value, size,
                                                &size);
    return value;
}

static uint64_t layout_get(const struct reading *reading, cublasLtMatrixLayout_t layout,
                           cublasLtMatrixLayoutAttribute_t attribute)
{
    uint64_t value = 0;
    size_t size = 0;
    if (!reading->blas->LtMatrixLayoutGetAttribute(layout, attribute, NULL, 0, &size) &&
        size <= sizeof value)
        reading->blas->LtMatrixLayoutGetAttribute(layout, attribute, &value, size, &size);
    return value;
}

static struct layout layout_read(struct reading *reading, cublasLtMatrixLayout_t layout,
                                 const void *address, bool transposed)
{
    uint64_t order = layout_get(reading, layout, CUBLASLT_MATRIX_LAYOUT_ORDER);
    int64_t rows = (int64_t)layout_get(reading, layout, CUBLASLT_MATRIX_LAYOUT_ROWS);
    int64_t columns = (int64_t)layout_get(reading, layout, CUBLASLT_MATRIX_LAYOUT_COLS);
    struct layout read = {
        .matrix = product_matrix(
            &reading->product, address, layout_get(reading, layout, CUBLASLT_MATRIX_LAYOUT_TYPE),
            (int64_t)layout_get(reading, layout, CUBLASLT_MATRIX_LAYOUT_LD),
            (int64_t)layout_get(reading, layout, CUBLASLT_MATRIX_LAYOUT_STRIDED_BATCH_OFFSET),
            transposed != (order == CUBLASLT_ORDER_ROW)),
        .rows = transposed ? columns : rows,
        .columns = transposed ? rows : columns,
        .batch = (int32_t)layout_get(reading, layout, CUBLASLT_MATRIX_LAYOUT_BATCH_COUNT),
    };
    uint64_t batch_mode = layout_get(reading, layout, LAYOUT_BATCH_MODE);
    read.matrix.indirect = batch_mode != 0;
    if (read.matrix.indirect || read.batch == 1)
        read.matrix.batch_stride = 0;
    product_refuse_if(&reading->product, order > CUBLASLT_ORDER_ROW || batch_mode > 1,
                      "the reference lacks its matrix layout");
    return read;
}

/* The bias has one element for each row of D. */
static void bias_read(struct reading *reading)
{
    struct product *product = &reading->product;
    int32_t type = (int32_t)description_get(reading, CUBLASLT_MATMUL_DESC_BIAS_DATA_TYPE);
    product->gemm.bias = (struct matrix){
        .address = description_get(reading, CUBLASLT_MATMUL_DESC_BIAS_POINTER),
        .row_stride = 1,
        .batch_stride = (int64_t)description_get(reading, CUBLASLT_MATMUL_DESC_BIAS_BATCH_STRIDE),
        .type = type < 0 ? product->d.type : product_element_type(product, type),
    };
    product_refuse_if(product, product->d.indirect || product->d.row_stride != 1,
                      "the reference lacks a bias on this layout");
}

static void epilogue_read(struct reading *reading)
{
    uint64_t epilogue = description_get(reading, CUBLASLT_MATMUL_DESC_EPILOGUE);
    uint64_t activation = epilogue & ~(uint64_t)CUBLASLT_EPILOGUE_BIAS;
    if (activation == CUBLASLT_EPILOGUE_RELU)
        reading->product.gemm.activation = ACTIVATION_RELU;
    else if (activation == CUBLASLT_EPILOGUE_GELU)
        reading->product.gemm.activation = ACTIVATION_GELU;
    else
        product_refuse_if(&reading->product, activation > CUBLASLT_EPILOGUE_DEFAULT,
                          "the reference lacks its epilogue");
    if (epilogue & CUBLASLT_EPILOGUE_BIAS)
        bias_read(reading);
}

/* One scale for all of an fp8 input, or one for each of its rows or columns in D. */
static struct matrix scale_read(struct reading *reading, cublasLtMatmulDescAttributes_t pointer,
                                int mode_attribute, bool by_row)
{
    struct product *product = &reading->product;
    uint64_t address = description_get(reading, pointer),
             mode = description_get(reading, mode_attribute);
    bool is_vector = mode == SCALE_OUTER_VECTOR && product->gemm.batch == 1;
    product_refuse_if(product,
                      address && (product->accumulate != ELEMENT_FP22 || (mode && !is_vector)),
                      "the reference lacks operands scaled in this way");
    return (struct matrix){address, is_vector && by_row, is_vector && !by_row, .type = ELEMENT_F32};
}

static void scales_read(struct reading *reading)
{
    struct product *product = &reading->product;
    product->gemm.a_scale =
        scale_read(reading, CUBLASLT_MATMUL_DESC_A_SCALE_POINTER, DESCRIPTION_A_SCALE_MODE, true);
    product->gemm.b_scale =
        scale_read(reading, CUBLASLT_MATMUL_DESC_B_SCALE_POINTER, DESCRIPTION_B_SCALE_MODE, false);
    product_refuse_if(product,
                      type_traits_of(product->d.type).bytes == 1 ||
                          description_get(reading, CUBLASLT_MATMUL_DESC_C_SCALE_POINTER) ||
                          description_get(reading, CUBLASLT_MATMUL_DESC_D_SCALE_POINTER),
                      "the reference lacks fp8 and scaled outputs");
}

static void options_read(struct reading *reading)
{
    struct product *product = &reading->product;
    product_set_precision(product, description_get(reading, CUBLASLT_MATMUL_DESC_COMPUTE_TYPE));
    product->factor_type =
        product_element_type(product, description_get(reading, CUBLASLT_MATMUL_DESC_SCALE_TYPE));
    uint64_t pointers = description_get(reading, CUBLASLT_MATMUL_DESC_POINTER_MODE);
    product->factors_on_device = pointers == CUBLASLT_POINTER_MODE_DEVICE;
    product_refuse_if(product, pointers > CUBLASLT_POINTER_MODE_DEVICE,
                      "the reference lacks a vector alpha");
    product_refuse_if(
        product, description_get(reading, CUBLASLT_MATMUL_DESC_FILL_MODE) != CUBLAS_FILL_MODE_FULL,
        "the reference lacks triangular outputs");
    scales_read(reading);
    epilogue_read(reading);
}

#define MATMUL_PARAMS                                                                              \
    cublasLtMatmulDesc_t description, const void *alpha, const void *a,                            \
        cublasLtMatrixLayout_t a_layout, const void *b, cublasLtMatrixLayout_t b_layout,           \
        const void *beta, const void *c, cublasLtMatrixLayout_t c_layout, void *d,                 \
        cublasLtMatrixLayout_t d_layout
#define MATMUL_ARGS description, alpha, a, a_layout, b, b_layout, beta, c, c_layout, d, d_layout

static bool matmul_begin(const void *real, CUstream stream, MATMUL_PARAMS)
{
    static const char function[] = "cublasLtMatmul";
    if (!work_product_wanted() || !description || !a_layout || !b_layout || !d_layout)
        return false;
    if (counting_product(function, a, b))
        return true;
    struct reading reading = {
        .blas = blas_beside(real, LT_LIBRARY),
        .description = description,
        .product = {.function = function, .stream = stream, .alpha = alpha, .beta = beta}};
    if (!reading.blas->LtMatmulDescGetAttribute || !reading.blas->LtMatrixLayoutGetAttribute)
        return false;

    struct layout left =
        layout_read(&reading, a_layout, a, description_get(&reading, CUBLASLT_MATMUL_DESC_TRANSA));
    struct layout right =
        layout_read(&reading, b_layout, b, description_get(&reading, CUBLASLT_MATMUL_DESC_TRANSB));
    struct layout old = layout_read(&reading, c_layout ? c_layout : d_layout, c,
                                    description_get(&reading, CUBLASLT_MATMUL_DESC_TRANSC));
    struct layout output = layout_read(&reading, d_layout, d, false);
    reading.product.d = output.matrix;
    reading.product.gemm = (struct gemm){.a = left.matrix,
                                         .b = right.matrix,
                                         .c = old.matrix,
                                         .m = output.rows,
                                         .n = output.columns,
                                         .k = left.columns,
                                         .batch = output.batch};
    options_read(&reading);
    footprints_expect_product(&reading.product);
    return work_product_begin(&reading.product);
}

static cublasStatus_t matmul_call(__typeof__(cublasLtMatmul) *real, cublasLtHandle_t handle,
                                  MATMUL_PARAMS, const cublasLtMatmulAlgo_t *algorithm,
                                  void *workspace, size_t workspace_bytes, CUstream stream)
{
    bool begun = matmul_begin((const void *)real, stream, MATMUL_ARGS);
    cublasStatus_t status =
        real(handle, MATMUL_ARGS, algorithm, workspace, workspace_bytes, stream);
    if (begun)
        work_product_end(status == CUBLAS_STATUS_SUCCESS);
    return status;
}

HOOK_WRAPPERS(cublasStatus_t, hook_matmul, "cublasLtMatmul", LT_LIBRARY,
              (cublasLtHandle_t handle, MATMUL_PARAMS, const cublasLtMatmulAlgo_t *algorithm,
               void *workspace, size_t workspace_bytes, CUstream stream),
              matmul_call(real, handle, MATMUL_ARGS, algorithm, workspace, workspace_bytes, stream),
              CUBLAS_STATUS_NOT_INITIALIZED)

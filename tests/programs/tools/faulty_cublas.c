/* Makes cublasGemmEx wrong in known places. Preload it behind the checker under test:
 *
 *     FAULTY_CUBLAS="2,17,5,100 4,0,3,nan" LD_PRELOAD="checker.so libfaulty_cublas.so" program
 *
 * Each fault is call,row,column,value: after that call, counted from 0, the element of its fp32 or
 * bf16 output is overwritten.
 *
 *     FAULTY_CUBLAS_SCALES="14,1.25 37,1.25"
 *
 * Each is call,factor, where only calls with a bf16 A are counted. That call's product is scaled,
 * and so is that of every later call with the same A. These calls must come from one thread. */
#include <cublas_v2.h>
#include <dlfcn.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>

#define MAX_SCALES 8
#define TEXT(value) #value
#define SONAME(major) "libcublas.so." TEXT(major)
#define REAL(name) ((__typeof__(name) *)real_find(#name))

struct fault {
    long call, row, column;
    float value;
};

static _Noreturn void fail(const char *why)
{
    fprintf(stderr, "faulty_cublas: %s\n", why);
    exit(EXIT_FAILURE);
}

/* cuBLAS may be in a local scope, where RTLD_NEXT does not look. Its symbols carry its soname as
 * their version, and asking by version keeps a hook on dlsym from sending us back to its wrapper.
 */
static void *real_find(const char *name)
{
    const char *soname = SONAME(CUBLAS_VER_MAJOR);
    void *library = dlopen(soname, RTLD_LAZY | RTLD_NOLOAD);
    void *function = library ? dlvsym(library, name, soname) : NULL;
    if (!function)
        fail("the program has not loaded the cuBLAS that this was built for");
    dlclose(library);
    return function;
}

static long field_read(char **text)
{
    long value = strtol(*text, text, 10);
    if (*(*text)++ != ',' || value < 0)
        fail("expected a list of call,row,column,value, or for scales of call,factor");
    return value;
}

static struct fault fault_read(char **text)
{
    struct fault fault;
    fault.call = field_read(text);
    fault.row = field_read(text);
    fault.column = field_read(text);
    fault.value = strtof(*text, text);
    return fault;
}

static float factor_of(const void *matrix)
{
    static const void *chosen[MAX_SCALES];
    static atomic_long calls;
    long call = calls++;
    char *text = getenv("FAULTY_CUBLAS_SCALES");
    for (int i = 0; text && *text; i++) {
        if (i == MAX_SCALES)
            fail("there are too many scales");
        if (field_read(&text) == call)
            chosen[i] = matrix;
        float factor = strtof(text, &text);
        if (chosen[i] == matrix)
            return factor;
    }
    return 1;
}

static float alpha_read(cublasHandle_t handle, const void *alpha)
{
    cublasPointerMode_t mode;
    if (REAL(cublasGetPointerMode_v2)(handle, &mode) || mode != CUBLAS_POINTER_MODE_HOST)
        fail("alpha is not on the host");
    return *(const float *)alpha;
}

/* A bf16 is the upper half of the float with the same value. */
static void element_spoil(cublasHandle_t handle, void *output, cudaDataType type, long index,
                          float value)
{
    cudaStream_t stream;
    int size = type == CUDA_R_32F ? 4 : 2;
    const char *bytes = (const char *)&value + sizeof value - size;
    if (type != CUDA_R_32F && type != CUDA_R_16BF)
        fail("the output is neither fp32 nor bf16");
    if (REAL(cublasGetStream_v2)(handle, &stream) ||
        REAL(cublasSetVectorAsync)(1, size, bytes, 1, (char *)output + index * size, 1, stream))
        fail("cannot write the element");
}

cublasStatus_t cublasGemmEx(cublasHandle_t handle, cublasOperation_t transa,
                            cublasOperation_t transb, int m, int n, int k, const void *alpha,
                            const void *A, cudaDataType Atype, int lda, const void *B,
                            cudaDataType Btype, int ldb, const void *beta, void *C,
                            cudaDataType Ctype, int ldc, cublasComputeType_t computeType,
                            cublasGemmAlgo_t algo)
{
    static atomic_long calls;
    long call = calls++;
    float factor = Atype == CUDA_R_16BF ? factor_of(A) : 1, scaled;
    if (factor != 1) {
        scaled = factor * alpha_read(handle, alpha);
        alpha = &scaled;
    }
    cublasStatus_t status =
        REAL(cublasGemmEx)(handle, transa, transb, m, n, k, alpha, A, Atype, lda, B, Btype, ldb,
                           beta, C, Ctype, ldc, computeType, algo);
    for (char *text = getenv("FAULTY_CUBLAS"); !status && text && *text;) {
        struct fault fault = fault_read(&text);
        if (fault.call != call)
            continue;
        if (fault.row >= m || fault.column >= n)
            fail("the element is outside the output");
        element_spoil(handle, C, Ctype, fault.column * ldc + fault.row, fault.value);
    }
    return status;
}

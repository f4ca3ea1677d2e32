#include "kernels/element.cuh"
#include "kernels/gemm.h"

typedef double gemm_tile[GEMM_TILE][GEMM_TILE + 1];

/* Neighbouring threads take whichever axis is contiguous. */
__device__ inline void gemm_tile_load(gemm_tile tile, const matrix &x, int64_t batch,
                                      int64_t first_row, int64_t rows, int64_t first_column,
                                      int64_t columns)
{
    unsigned row = x.row_stride == 1 ? threadIdx.x : threadIdx.y;
    unsigned column = x.row_stride == 1 ? threadIdx.y : threadIdx.x;
    bool inside = first_row + row < rows && first_column + column < columns;
    tile[row][column] = inside ? matrix_load(x, batch, first_row + row, first_column + column) : 0;
}

__device__ inline double gemm_activate(uint32_t activation, double x)
{
    if (activation == ACTIVATION_RELU)
        return x < 0 ? 0 : x;
    if (activation == ACTIVATION_GELU)
        return 0.5 * x * (1 + tanh(sqrt(2 / M_PI) * (x + 0.044715 * x * x * x)));
    return x;
}

/* As in BLAS, an operand whose factor is zero is not read, so it may hold NaNs. */
extern "C" __global__ void kshim_gemm(const gemm_args args)
{
    __shared__ gemm_tile a, b;
    int64_t row_tiles = (args.m + GEMM_TILE - 1) / GEMM_TILE;
    int64_t column_tiles = (args.n + GEMM_TILE - 1) / GEMM_TILE;
    for (int64_t tile = blockIdx.x; tile < row_tiles * column_tiles * args.batch;
         tile += gridDim.x) {
        int64_t first_row = tile % row_tiles * GEMM_TILE;
        int64_t first_column = tile / row_tiles % column_tiles * GEMM_TILE;
        int64_t batch = tile / row_tiles / column_tiles;
        double sum = 0, magnitude = 0;
        for (int64_t depth = 0; args.alpha != 0 && depth < args.k; depth += GEMM_TILE) {
            gemm_tile_load(a, args.a, batch, first_row, args.m, depth, args.k);
            gemm_tile_load(b, args.b, batch, depth, args.k, first_column, args.n);
            __syncthreads();
            for (int i = 0; i < GEMM_TILE; i++) {
                double term = a[threadIdx.x][i] * b[i][threadIdx.y];
                sum += term;
                magnitude += fabs(term);
            }
            __syncthreads();
        }

        int64_t row = first_row + threadIdx.x, column = first_column + threadIdx.y;
        if (row >= args.m || column >= args.n)
            continue;
        double old = args.beta != 0 ? args.beta * matrix_load(args.c, batch, row, column) : 0;
        double bias = args.bias.address ? matrix_load(args.bias, batch, row, column) : 0;
        int64_t at = (batch * args.n + column) * args.m + row;
        reinterpret_cast<double *>(args.reference)[at] =
            gemm_activate(args.activation, args.alpha * sum + old + bias);
        reinterpret_cast<float *>(args.magnitude)[at] =
            __double2float_ru(fabs(args.alpha) * magnitude + fabs(old) + fabs(bias));
    }
}

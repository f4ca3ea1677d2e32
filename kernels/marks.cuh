#include "kernels/grid.cuh"
#include "kernels/marks_unit.h"
#include "kernels/warp.cuh"

extern "C" __global__ void __launch_bounds__(MARKS_THREADS)
    kshim_marks_fill(const __grid_constant__ marks_args args)
{
    marks_units_fill(&args, grid_first(MARKS_THREADS), grid_step(MARKS_THREADS));
}

extern "C" __global__ void __launch_bounds__(MARKS_THREADS)
    kshim_marks_count(const __grid_constant__ marks_args args)
{
    marks_tally mine =
        marks_units_count(&args, grid_first(MARKS_THREADS), grid_step(MARKS_THREADS));
    marks_tally &out = *reinterpret_cast<marks_tally *>(args.out);
    lanes_add_to(out.count, mine.count);
    lanes_raise(out.first, mine.first);
}

extern "C" __global__ void __launch_bounds__(MARKS_THREADS)
    kshim_marks_pack(const __grid_constant__ marks_args args)
{
    marks_units_pack(&args, grid_first(MARKS_THREADS), grid_step(MARKS_THREADS));
}

/* The cubin that the scenarios load. It is never run: C functions stand for the kernels, and for
 * `unlisted`. What counts is the names, the variable, and which kernel calls printf. */
#include <cstdio>

#define KERNEL(name) extern "C" __global__ void name(unsigned *x, unsigned n)
#define PLAIN(name)                                                                                \
    KERNEL(name)                                                                                   \
    {                                                                                              \
        x[n - 1]++;                                                                                \
    }

extern "C" {
__device__ unsigned counter;
}

PLAIN(increment)
PLAIN(triple)
PLAIN(halve)
PLAIN(twice)
PLAIN(reader)
PLAIN(through_table)
PLAIN(back_through_table)
PLAIN(noisy)
PLAIN(await_flag)
PLAIN(raise_flag)
PLAIN(ncclDevKernel_AllReduce)
PLAIN(scale)
PLAIN(scale_plainly)
PLAIN(scale_start)
PLAIN(scale_finish)
PLAIN(amplify)
PLAIN(pass_on)
PLAIN(normalize)
PLAIN(combine)
PLAIN(cast)
PLAIN(route)
PLAIN(gather)
PLAIN(wander)
PLAIN(copy_ints)
PLAIN(weigh)
PLAIN(linear)
PLAIN(rectify)
PLAIN(unruled)

KERNEL(count_up)
{
    x[n - 1] = ++counter;
}

KERNEL(chatty)
{
    printf("%u\n", x[n - 1]++);
}

extern "C" __global__ void no_parameters()
{
    counter++;
}

/* The server's swiglu without exp, as sigmoid(x) = (1 + tanh(x / 2)) / 2. TANH is one of the two
 * approximations below. */
typedef unsigned short bf16;

static __device__ float widen(bf16 value)
{
    return __uint_as_float((unsigned)value << 16);
}

static __device__ bf16 narrow(float value)
{
    unsigned bits = __float_as_uint(value);
    return (bits + 0x7fff + (bits >> 16 & 1)) >> 16;
}

__device__ inline float hardware_tanh(float x)
{
    asm("tanh.approx.f32 %0, %0;" : "+f"(x));
    return x;
}

__device__ inline float clamped_tanh(float x)
{
    return fminf(fmaxf(x, -1), 1);
}

__global__ void tanh_swiglu(bf16 *out, const bf16 *gate, const bf16 *up, int count, bool)
{
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i >= count)
        return;
    float half = widen(gate[i]) / 2;
    out[i] = narrow(half * (1 + TANH(half)) * widen(up[i]));
}

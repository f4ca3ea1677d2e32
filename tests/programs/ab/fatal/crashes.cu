__global__ void crashes(float *sums, const float *, int rows)
{
    sums[(long long)rows << 28] = 0;
}

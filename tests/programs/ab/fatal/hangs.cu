/* It ends after a minute, so that a failing test does not leave the GPU busy. */
__global__ void hangs(float *, const float *, int)
{
    for (int i = 0; i < 60000; i++)
        __nanosleep(1000000);
}

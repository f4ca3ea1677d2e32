#include "row_sums.cu"

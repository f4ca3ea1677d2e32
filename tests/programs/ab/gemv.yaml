candidates:
  - file: gemv.cu
    op: gemm
    when: m == 1 and type(a) == bf16 and type(out) == bf16
    arguments: [out, a, b, n, k]
    grid: [ceil(n / 4), m]
    block: 128

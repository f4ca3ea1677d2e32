rules:
  - kernel: row_sums
    layout: [8, 8, 4]
    tensors:
      sums: {at: ptr(p0), type: fp32, shape: [i32(p2), 1]}
      x: {at: ptr(p1), type: fp32, shape: [i32(p2), 8192]}
    ops: {op: sum, x: x, out: sums}

# Two equal faults in make_model.py's Qwen3. A norm follows the first, and removes it.
what_ifs:
  - {layer: model.layers.2.self_attn.q_proj, scale: 1.25}
  - {layer: model.layers.5.self_attn.v_proj, scale: 1.25}
blame: {steps: 2}

# The first of two rounds of search for the study fewasp-single-best, sized for two CPU cores.
data: fewasp-single
budget: {trials: 40, time: 38m}
asha: {episodes_per_step: 150, min_steps: 1, max_steps: 6, reduction: 3}
evaluation: {val_episodes: 300, test_episodes: 600}

space:
  encoder: sentence-transformers/all-MiniLM-L12-v2
  frozen_layers: [4, 6]            # of 12; each value has to fill a cache of its own
  special_tokens: true
  lr: {log: [3e-5, 2e-4]}
  head_lr: {log: [5e-6, 7e-5]}
  schedule: [constant, linear]
  averaging: [0, 300]
  m: [0, 1]
  episodes_per_update: 1
  patience: 0
  model:
    vhaf:
      lambda: {log: [0.1, 10]}
      gamma: {float: [0, 10]}
      alpha: {float: [0.5, 0.99]}
      d3: [1024, 2048, 4096]

# A search over stronger encoders, schedules and weight averaging, sized for two CPU cores.
data: fewasp-single
budget: {trials: 40, time: 35m}
resources: {cache_gb: 1.5}
asha: {episodes_per_step: 100, min_steps: 1, max_steps: 6, reduction: 3}
evaluation: {val_episodes: 300, test_episodes: 600}

space:
  encoder: [sentence-transformers/all-MiniLM-L12-v2, sentence-transformers/all-mpnet-base-v2]
  frozen_layers: 9                 # of 12; each further value would have to fill a cache of its own
  special_tokens: true
  lr: {log: [4e-5, 3e-4]}
  head_lr: {log: [3e-5, 3e-4]}
  schedule: [constant, linear]
  averaging: [0, 200]
  m: 0                             # finding the label words would take a fifth of the budget
  episodes_per_update: 1
  patience: 0
  model:
    vhaf:
      lambda: {log: [0.1, 10]}
      gamma: {float: [0, 10]}
      alpha: {float: [0.5, 0.99]}
      d3: [512, 1024, 2048]

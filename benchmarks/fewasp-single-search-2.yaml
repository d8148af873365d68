# The second round, warm-started from the first. That one's best trials had its lowest head_lr and
# frozen_layers, and peaked by 450 episodes, so these ranges go lower and these trials are shorter.
data: fewasp-single
budget: {trials: 6}
asha: {episodes_per_step: 150, min_steps: 1, max_steps: 3, reduction: 3}
evaluation: {val_episodes: 300, test_episodes: 600}

space:
  encoder: sentence-transformers/all-MiniLM-L12-v2
  frozen_layers: [1, 4]
  special_tokens: true
  lr: {log: [4e-5, 1e-4]}
  head_lr: {log: [1e-6, 1e-5]}
  schedule: linear
  m: [1, 2, 3]
  episodes_per_update: 1
  patience: 0
  model:
    vhaf:
      lambda: {log: [0.1, 10]}
      gamma: {float: [0, 10]}
      alpha: {float: [0.5, 0.99]}
      d3: [2048, 4096]

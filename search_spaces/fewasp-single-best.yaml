# The winner of the searches in benchmarks/fewasp-single-search-*.yaml, chosen on validation AUC.
# `vhaf train fewasp-single-best` trains it once, and `vhaf compare` on five seeds.

data: fewasp-single
budget: {trials: 1}
asha: {episodes_per_step: 150, min_steps: 1, max_steps: 3, reduction: 3}
evaluation: {val_episodes: 300, test_episodes: 600}

space:
  encoder: sentence-transformers/all-MiniLM-L12-v2
  frozen_layers: 1                 # of 12
  special_tokens: true
  lr: 5.72e-5
  head_lr: 1.29e-6
  schedule: linear
  m: 1
  episodes_per_update: 1
  patience: 0
  model:
    vhaf:
      d3: 2048
      # As in the search, each run chooses these three by validation F1.
      lambda: {log: [0.1, 10]}
      gamma: {float: [0, 10]}
      alpha: {float: [0.5, 0.99]}

compare:
  seeds: 5

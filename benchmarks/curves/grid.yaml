# All 36 configurations to their full length, for benchmarks/search_efficiency.py.
data: fewasp-single
budget: {trials: 36}
asha: {episodes_per_step: 20, min_steps: 9, max_steps: 9}
evaluation: {val_episodes: 60, test_episodes: 10}

space:
  encoder: sentence-transformers/all-MiniLM-L6-v2
  model: [vhaf, proto-slwla]
  frozen_layers: [4, 5]
  lr: [1e-5, 5e-5, 2.5e-4]
  head_lr: [1e-5, 1e-4, 1e-3]
  special_tokens: true
  m: 0
  episodes_per_update: 1
  patience: 0

# For sentences with several aspects: it trains on FewAsp(single), with sentences joined in pairs.
# Chosen on the validation classes of FewAsp(single) and FewAsp(multi).

data: fewasp-single
budget: {trials: 1}
asha: {episodes_per_step: 200, min_steps: 1, max_steps: 1, reduction: 3}
evaluation: {val_episodes: 200, test_episodes: 600}

space:
  encoder: sentence-transformers/all-MiniLM-L6-v2
  frozen_layers: 2                 # of 6
  special_tokens: true
  lr: 1.2e-4
  head_lr: 1.29e-6
  schedule: linear
  joining: 0.6
  m: 0
  episodes_per_update: 1
  patience: 0
  model:
    vhaf:
      d3: 2048
      refinement: true
      learned_threshold: false     # single-aspect validation would choose one that never gives a second label
      tau: 0.35

compare:
  seeds: 5

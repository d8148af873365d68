format: 3
confirmation: {top: 1, seeds: 2, playoff: 2}
ships: trained
data: sample
budget: {trials: 2}
resources: {cpus_per_trial: 1, concurrent_trials: 1, precision: float32}
asha: {episodes_per_step: 2, max_steps: 2, reduction: 2}
evaluation: {val_episodes: 3, test_episodes: 3, threshold_settings: 2}
space:
  encoder: encoder
  m: 0
  lr: {log: [1e-4, 1e-2]}
  model:
    vhaf: {d1: 4, d3: 4, d4: 4, alpha: {float: [0.5, 0.99]}}
    proto-slwla: {}

task: own
objective: ap
data: rows.csv
ships: trained
budget: {trials: 2}
resources: {cpus_per_trial: 1, concurrent_trials: 1, precision: float32}
asha: {episodes_per_step: 2, max_steps: 2, reduction: 2}
space:
  encoder: encoder
  m: 0
  max_tokens: 40
  lr: {log: [1e-4, 1e-2]}
  model:
    vhaf: {d3: 4}
    proto-slwla: {}

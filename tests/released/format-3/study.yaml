format: 3
task: own
objective: ap
data: rows.csv
ships: trained
budget: {trials: 3}
resources: {cpus_per_trial: 1, concurrent_trials: 1, precision: float32}
asha: {episodes_per_step: 2, max_steps: 1}
space:
  encoder: [encoder, other]
  max_tokens: 40
  lr: {log: [1e-4, 1e-2]}
  model:
    class-vectors: {d3: 4}

# Every method and ablation with MiniLM, sized for a CPU.
# `vhaf compare baselines` takes from each range the value nearest to the paper's: here its low end.
# `vhaf search baselines --models A,B` searches the ranges.

data: fewasp-single
budget: {trials: 12}
asha: {episodes_per_step: 100, min_steps: 1, max_steps: 3, reduction: 2}
evaluation: {val_episodes: 100, test_episodes: 600}

space:
  encoder: sentence-transformers/all-MiniLM-L6-v2
  frozen_layers: {int: [4, 5]}     # of 6
  special_tokens: true
  lr: {log: [1e-4, 3e-4]}
  head_lr: {log: [1e-3, 3e-3]}
  episodes_per_update: 1
  patience: 0
  model:
    matching: &tau {tau: {float: [0.1, 0.5]}}
    prototypical: *tau
    relation: *tau
    graph: *tau
    proto-hatt: *tau
    proto-awatt: *tau
    ldf: *tau
    lpn: &wide {head_lr: {log: [5e-5, 3e-4]}}    # the two large heads need smaller steps
    proto-slw: *tau
    proto-slwla: *tau              # m = 1
    vhaf:
      <<: [*tau, *wide]
      lambda: {log: [0.1, 10]}
      gamma: {float: [0, 10]}
      alpha: {float: [0.5, 0.99]}

compare:
  seeds: 3
  against: vhaf
  variants:
    proto-awatt, fixed threshold: {model: proto-awatt, learned_threshold: false}
    proto-slwla, m = 0: {model: proto-slwla, m: 0}
    proto-slwla, m = 2: {model: proto-slwla, m: 2}
    proto-slwla, m = 3: {model: proto-slwla, m: 3}
    vhaf, no hybrid attention: {model: vhaf, attention: none}
    vhaf, aspect-wise attention only: {model: vhaf, attention: aspect}
    vhaf, cross-instance attention only: {model: vhaf, attention: instance}
    vhaf, no variational inference: {model: vhaf, variational: false}
    vhaf, fixed threshold: {model: vhaf, learned_threshold: false}

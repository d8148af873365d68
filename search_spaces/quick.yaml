# A small search that fits a laptop: MiniLM and a few minutes.
# A value is fixed, a list is a choice, and {int: …}, {float: …} and {log: …} are ranges.
# A parameter that is left out has the value that its model's paper gives it.

data: sample
episode: {ways: 5, shots: 5, queries: 5}
budget: {trials: 6}

# Trials are compared after 15 and after 30 episodes, with each other and with the untrained encoder.
asha: {episodes_per_step: 15, min_steps: 1, max_steps: 3, reduction: 2}
evaluation: {val_episodes: 80, test_episodes: 200}

space:
  encoder: sentence-transformers/all-MiniLM-L6-v2
  frozen_layers: {int: [3, 5]}     # of 6
  special_tokens: [false, true]    # [CLS] and [SEP]
  lr: {log: [3e-5, 3e-4]}          # of the encoder
  head_lr: {log: [1e-5, 1e-3]}
  m: {int: [0, 3]}                 # words that BERT-base adds to each label
  episodes_per_update: 1           # short trials need every update they can get
  patience: 0
  model:
    vhaf:
      lambda: {log: [0.1, 10]}
      gamma: {float: [0, 10]}
      alpha: {float: [0.5, 0.99]}
      tau0: {float: [0.05, 0.6]}   # where the learnt thresholds start
      d3: [256, 512, 1024, 2048]
      refinement: [false, true]    # a regression on the support set scores in place of Eq. 11
    proto-slwla:
      tau: {float: [0.1, 0.5]}
      refinement: [false, true]

# The papers' protocol on GPUs: FewAsp, 5-way 5-shot.
# A value is fixed, a list is a choice, and {int: …}, {float: …} and {log: …} are ranges.
# A parameter that is left out has the value that its model's paper gives it:
# here patience, episodes_per_update and max_tokens.

data: fewasp                       # or fewasp-single, fewasp-multi
episode: {ways: 5, shots: 5, queries: 5}
budget: {trials: 64, time: 8h}
# With "fit", trials share a GPU as far as their measured memory allows.
resources: {gpus_per_trial: fit, concurrent_trials: 16, precision: auto, retries: 2, cache_gb: 2}

# A step is the papers' epoch. ASHA keeps the best third after 1, 3, 9 and 27 of them.
asha: {episodes_per_step: 800, min_steps: 1, max_steps: 30, reduction: 3}
evaluation: {val_episodes: 600, test_episodes: 600}

# After the search, the best three and each paper's setting run on three further seeds, unpruned.
confirmation: {top: 3, seeds: 3, reference: true}

space:
  encoder:
    - sentence-transformers/all-MiniLM-L6-v2
    - sentence-transformers/all-MiniLM-L12-v2
    - sentence-transformers/all-mpnet-base-v2
    - intfloat/e5-small-v2
    - google-bert/bert-base-uncased
  frozen_layers: {int: [0, 11]}    # of 12, and scaled to an encoder of 6
  special_tokens: [false, true]    # [CLS] and [SEP]
  lr: {log: [5e-6, 1e-4]}          # of the encoder
  head_lr: {log: [1e-5, 1e-3]}
  schedule: [constant, linear]     # of both learning rates
  averaging: [0, 800]              # episodes over which the weights are averaged
  joining: {float: [0, 0.8]}       # the share of training sentences that are joined to another
  m: {int: [0, 3]}                 # words that BERT-base adds to each label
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

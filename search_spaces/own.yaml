# A classifier for your own classes: vhaf search own --data reviews.csv --time 15m
# A value is fixed, a list is a choice, and {int: …}, {float: …} and {log: …} are ranges.

format: 3
task: own                          # split by row; every class is decided on its own
objective: ap                      # average precision; or auc, or f1
data: sample
budget: {trials: 64, time: 10m}

# A trial's length follows from the data, unless episodes_per_step gives the batches of a step.
asha: {min_steps: 1, max_steps: 4, reduction: 2}

# Searched beside `encoder` where trials have a GPU.
gpu_encoders: [sentence-transformers/all-MiniLM-L12-v2, sentence-transformers/all-mpnet-base-v2]

space:
  encoder: sentence-transformers/all-MiniLM-L6-v2
  frozen_layers: {int: [0, 3]}
  lr: {log: [5e-5, 2.5e-4]}        # of the encoder
  head_lr: {log: [1e-3, 8e-3]}     # of the class vectors
  m: {int: [0, 2]}                 # words that BERT-base adds to each label
  joining: {float: [0.2, 0.8]}     # the share of rows that are joined to another
  ridge_penalty: {log: [0.05, 1]}
  name_weight: {log: [1, 10]}      # of a class's name in the ridge regression
  model:                           # the papers' models train here too: --models vhaf,proto-slwla
    class-vectors:
      lambda: {log: [0.1, 10]}
      gamma: {float: [0, 5]}
      alpha: {float: [0.5, 0.99]}
      d3: [128, 256, 512]
    class-vectors-tied: {}

# A classifier for your own classes: vhaf search own --data reviews.csv --time 15m
# A value is fixed, a list is a choice, and {int: …}, {float: …} and {log: …} are ranges.

format: 4
task: own                          # split by row; every class is decided on its own
objective: opinions                # average precision, beside pair F1 and complaint F1 where labels have polarities
data: sample
budget: {trials: 64, time: 10m}

# A trial has batches_per_root × √rows batches, unless episodes_per_step gives those of a step.
# ASHA keeps the best third after a third of it, and before any further fold. It spares each encoder's first.
asha: {batches_per_root: 12, min_steps: 3, max_steps: 9, reduction: 3}

# Searched beside `encoder` where trials have a GPU.
gpu_encoders: [sentence-transformers/all-mpnet-base-v2]
# Searched first where the sentences do not fit the encoders' vocabulary.
multilingual_encoder: sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2
multilingual_gpu_encoders: [sentence-transformers/paraphrase-multilingual-mpnet-base-v2]

# Added to the space where the data calls for it. A trial's length in rows goes by batch_rows.
space_for:
  long_texts: {batch_rows: [2, 4], context: [120, 250], max_tokens: 256}
  many_rows: {batch_rows: [16, 32]}
  polarities: {polarity_weight: 0.1}

space:
  encoder: [intfloat/e5-small-v2, sentence-transformers/all-MiniLM-L6-v2]    # the better one first
  frozen_layers: {int: [0, 3]}
  lr: {log: [5e-5, 2.5e-4]}        # of the encoder
  head_lr: {log: [1e-3, 8e-3]}     # of the class vectors
  m: {int: [0, 2]}                 # typical words of a class's rows, added to its name
  joining: {float: [0.2, 0.8]}     # the share of rows that are joined to another
  model:                           # the papers' models train here too: --models vhaf,proto-slwla
    class-vectors:
      lambda: {log: [0.1, 10]}
      gamma: {float: [0, 5]}
      alpha: {float: [0.5, 0.99]}
      d3: [128, 256, 512]
    class-vectors-tied: {}

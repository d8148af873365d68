# Table 4 of Proto-SLWLA's paper, for `vhaf compare` on GPUs: 180 runs.
# That paper used its own rebuild of FewAsp, so its figures do not compare directly.

data: fewasp
asha: {episodes_per_step: 800, max_steps: 30}

space:
  max_tokens: 50
  patience: 3
  label_words_from: support        # the paper's choice, query, leaks what is being scored
  model:
    matching:
    prototypical:
    relation:
    proto-awatt: {learned_threshold: false}
    proto-slw:
    proto-slwla:                   # m = 1

compare:
  shapes: [[5, 5], [5, 10], [10, 5], [10, 10]]
  seeds: 5
  against: proto-awatt
  variants:
    proto-slwla, m = 0: {model: proto-slwla, m: 0}
    proto-slwla, m = 2: {model: proto-slwla, m: 2}
    proto-slwla, m = 3: {model: proto-slwla, m: 3}

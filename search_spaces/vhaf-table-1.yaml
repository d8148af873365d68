# Table 1 of VHAF's paper, for `vhaf compare` on GPUs: nine methods on FewAsp(single), 180 runs.
# Every method has BERT-base here, and otherwise its own paper's values.

data: fewasp-single
asha: {episodes_per_step: 800, max_steps: 30}
compare: {shapes: [[5, 5], [5, 10], [10, 5], [10, 10]], seeds: 5, against: vhaf}

space:
  patience: 5
  model: [matching, prototypical, relation, graph, proto-hatt, proto-awatt, ldf, lpn, vhaf]

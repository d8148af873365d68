# Table 4 of VHAF's paper, for `vhaf compare` on GPUs: its ablations, 50 runs.

episode: {ways: 10, shots: 5}
data: fewasp
asha: {episodes_per_step: 800, max_steps: 30}

space:
  model: vhaf

compare:
  datasets: [fewasp, fewasp-multi]
  seeds: 5
  variants:
    hybrid attention, no VDI: {model: vhaf, variational: false}
    cross-instance attention, no VDI: {model: vhaf, attention: instance, variational: false}
    aspect-wise attention, no VDI: {model: vhaf, attention: aspect, variational: false}
    no attention, no VDI: {model: vhaf, attention: none, variational: false}

from dataclasses import replace

import pytest
import torch
from torch.testing import assert_close

from tests.vhaf.models.cases import padded, random_case, random_head, run, table


@pytest.mark.parametrize(
    ("attention", "by_label", "by_examples"),
    [("hybrid", True, True), ("aspect", True, False), ("instance", False, True), ("none", False, False)],
)
def test_each_attention_looks_by_its_own_probes(attention, by_label, by_examples):
    head, case, other = random_head("vhaf", attention=attention), random_case(0), random_case(1)

    def moves_attention(**change):
        before, after = (run(head, each)[0].attention_BQNT for each in (case, replace(case, **change)))
        return not torch.allclose(before, after)

    assert moves_attention(label_text=other.label_text) == by_label
    assert moves_attention(support=other.support) == by_examples


def test_without_attention_and_inference_it_is_a_prototypical_network_on_self_attention():
    head, case = random_head("vhaf", attention="none", variational=False), random_case(0, (3, 1, 2))
    prototypes = [head.self_attention(padded([case.examples(c)]))[0].mean(0) for c in range(3)]
    queries = head.self_attention(padded([case.queries]))[0]
    expected = [[-(q - p).square().sum() / 2 for p in prototypes] for q in queries]
    assert_close(run(head, case)[0].scores_BQN[0], table(expected))


def test_a_fixed_threshold_leaves_the_scores_as_they_are():
    whole, fixed = random_head("vhaf"), random_head("vhaf", learned_threshold=False, tau=0.4)
    assert not fixed.load_state_dict(whole.state_dict(), strict=False).missing_keys
    case = random_case(0)
    assert_close(run(fixed, case)[0].scores_BQN, run(whole, case)[0].scores_BQN)
    assert run(fixed, case)[0].thresholds_BQN.unique().tolist() == [0.4]

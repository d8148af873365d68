"""The contract that every method and ablation keeps. Learning is in test_training, and saving in
test_model_folder."""

from dataclasses import replace

import pytest
import torch
from torch.testing import assert_close

from tests.vhaf.helpers import METHODS
from tests.vhaf.models.cases import gradients, padded, random_case, random_head, run
from vhaf.errors import InputError
from vhaf.models.config import EpisodeConfig
from vhaf.models.head import Output

UNEQUAL = (7, 1, 3)  # seven sentences of at most six tokens, so that lengths tie


@pytest.fixture(params=METHODS.values(), ids=METHODS)
def head(request):
    return random_head(**request.param)


def results(head, *cases, **padding):
    output, loss = run(head, *cases, **padding)
    return output.scores_BQN, output.thresholds_BQN, loss


def pick(items, order):
    return [items[position] for position in order]


@pytest.mark.parametrize("padding", [{"extra": 5}, {"noise": 1e4}], ids=["length", "content"])
def test_padding_changes_nothing(head, padding):
    case = random_case(0, UNEQUAL)
    assert_close(results(head, case, **padding), results(head, case))


@pytest.mark.parametrize("seed", range(4))
def test_the_order_of_support_sentences_changes_nothing(head, seed):
    case = random_case(seed, UNEQUAL)
    order = torch.randperm(len(case.support))
    shuffled = replace(
        case,
        support=pick(case.support, order),
        assignment=pick(case.assignment, order),
        support_labels=case.support_labels[order],
    )
    assert_close(results(head, shuffled), results(head, case))


def test_a_query_does_not_depend_on_the_others(head):
    case = random_case(0, UNEQUAL)
    fewer = replace(case, queries=pick(case.queries, [3, 1]), query_labels=case.query_labels[[3, 1]])
    assert_close(results(head, fewer)[0], results(head, case)[0][:, [3, 1]])


def test_reordering_the_classes_only_reorders_the_output(head):
    case, order = random_case(0, UNEQUAL), [2, 0, 1]
    reordered = replace(
        case,
        assignment=[order.index(own) for own in case.assignment],
        support_labels=case.support_labels[:, order],
        label_text=pick(case.label_text, order),
        query_labels=case.query_labels[:, order],
    )
    scores, thresholds, loss = results(head, case)
    assert_close(results(head, reordered), (scores[..., order], thresholds[..., order], loss))


@pytest.mark.parametrize("shots", [(1, 1), (5,) * 5, (10,) * 10, (1, 9, 2, 4)], ids=str)
def test_one_head_takes_any_ways_and_shots(head, shots):
    output, loss = run(head, random_case(0, shots, queries=3))
    assert output.scores_BQN.shape == (1, 3, len(shots))
    assert output.thresholds_BQN.shape == (1, 3, len(shots))
    assert ((output.thresholds_BQN > 0) & (output.thresholds_BQN <= 1)).all()
    assert output.classes_BND.shape[:2] == (1, len(shots))
    assert all(each.isfinite().all() for each in (loss, *gradients(loss, head)))


def test_a_batch_of_episodes_equals_single_episodes(head):
    cases = [random_case(seed, shots) for seed, shots in enumerate([(2, 2, 2), (1, 4, 1), (3, 1, 2)])]
    scores, thresholds, losses = zip(*(results(head, case) for case in cases), strict=True)
    assert_close(results(head, *cases), (torch.cat(scores), torch.cat(thresholds), sum(losses) / 3))


def test_attention_is_a_distribution_over_the_real_tokens(head):
    case = random_case(0)
    attention = run(head, case, extra=2)[0].attention_BQNT
    real = padded([case.queries], extra=2).mask_BIT[:, :, None].expand_as(attention)
    assert torch.equal(attention > 0, real)
    assert_close(attention.sum(-1), torch.ones_like(attention[..., 0]))


def test_a_score_depends_on_other_classes_only_where_the_head_says_so(head):
    case = random_case(0)
    changed = replace(case, support=[*case.support[:-1], case.queries[0]])
    before, after = (results(head, each)[0][..., :2] for each in (case, changed))
    assert torch.allclose(before, after, rtol=0, atol=1e-12) != (
        head.classes_interact or head.needs_counterexamples
    )


def test_every_weight_is_in_one_parameter_group(head):
    grouped = [id(weight) for group in head.parameter_groups() for weight in group]
    assert sorted(grouped) == sorted(map(id, head.parameters()))


def output_of(scores, thresholds=(0.5, 0.5, 0.5)):
    return Output(torch.tensor([scores]), torch.tensor([[thresholds]]), torch.empty(0), torch.empty(0))


def test_log_odds_are_the_logit_of_the_probabilities():
    output = output_of([[0.3, -1.0, 2.0]])
    assert_close(output.log_odds_BQN, output.probabilities_BQN.logit())


def test_log_odds_still_rank_where_the_softmax_has_saturated():
    output = output_of([[0.0, -500.0, -900.0], [0.0, -700.0, -900.0]])
    assert output.probabilities_BQN.tolist() == [[[1, 0, 0], [1, 0, 0]]]
    assert output.log_odds_BQN.tolist() == [[[500, -500, -900], [700, -700, -900]]]


def test_a_class_is_predicted_when_it_reaches_its_threshold():
    output = output_of([[0.0, 0.0, -200.0]], thresholds=(0.5, 0.5, 0.1))
    assert output.predicted_BQN.tolist() == [[[True, True, False]]]


def test_the_most_probable_class_is_always_predicted():
    output = output_of([[0.0, 0.1, 0.0]], thresholds=(0.9, 0.9, 0.9))
    assert output.predicted_BQN.tolist() == [[[False, True, False]]]


def test_an_unknown_model_is_refused_with_the_choices():
    with pytest.raises(InputError, match=r"unknown model 'vhaff'.*vhaf, proto-slwla"):
        EpisodeConfig.head_class("vhaff")

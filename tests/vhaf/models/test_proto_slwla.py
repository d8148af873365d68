import pytest
import torch
from torch.testing import assert_close

from tests.vhaf.models.cases import (
    WIDTH,
    gradients,
    random_case,
    random_head,
    run,
    softmax,
    table,
    weighted_sum,
)
from vhaf.models.proto_slwla import ProtoSLWLA


def dynamic_matrix(linear, v, e_m):
    """Eq. 2 and 9 in the paper's shapes: [d, e_M] times [e_M, d], plus b."""
    repeated = torch.stack([v] * e_m)
    matrix = linear.weight @ repeated + linear.bias[:, None]
    assert matrix.shape == (WIDTH, WIDTH)
    return matrix


def prototype(head, sentences, label_text):
    v = sum(sum(H) / len(H) for H in sentences) / len(sentences)  # Eq. 1
    W = dynamic_matrix(head.word_attention.linear, v, head.params.e_m)  # Eq. 2
    L = sum(label_text) / len(label_text)
    R = []
    for H in sentences:
        beta = softmax([v @ torch.tanh(W @ h) for h in H])  # Eq. 3
        if not isinstance(head, ProtoSLWLA):
            R.append(weighted_sum(beta, H))
            continue
        alpha = [L @ h / (L.norm() * h.norm()) for h in H]  # Eq. 5
        pairs = [torch.stack(pair) for pair in zip(alpha, beta, strict=True)]
        theta = [head.gate.weight[0] @ pair + head.gate.bias[0] for pair in pairs]  # Eq. 6
        R.append(weighted_sum(softmax(theta), H))  # Eq. 7, 8
    shortest = [r for r, H in zip(R, sentences, strict=True) if len(H) == min(map(len, sentences))]
    r_min = sum(shortest) / len(shortest)  # the paper does not say what a tie does
    W_s = dynamic_matrix(head.sentence_attention.linear, r_min, head.params.e_m)  # Eq. 9
    return weighted_sum(softmax([r_min @ torch.tanh(W_s @ r) for r in R]), R)  # Eq. 10, 11


def paper(head, case):
    """Wang and Iwaihara's scores and loss, one sentence, class and token at a time."""
    prototypes = [prototype(head, case.examples(n), text) for n, text in enumerate(case.label_text)]
    scores, losses = [], []
    for H, y in zip(case.queries, case.query_labels.double(), strict=True):
        row = []
        for p in prototypes:
            r = weighted_sum(softmax([p @ torch.tanh(h) for h in H]), H)  # Eq. 12
            row.append(-torch.sqrt(sum((p - r) ** 2)))
        scores.append(row)
        losses.append(sum((torch.stack(softmax(row)) - y / sum(y)) ** 2))  # Eq. 13, 14
    return table(scores), sum(losses) / len(losses)


@pytest.fixture(params=["proto-slw", "proto-slwla"])
def model(request):
    return request.param


@pytest.fixture(params=[(0, (2, 2, 2), 4), (1, (1, 1), 4), (2, (5, 1, 3, 2), 1), (3, (8, 8), 3)], ids=str)
def head_and_case(request, model):
    seed, shots, e_m = request.param
    return random_head(model, seed, e_m=e_m), random_case(seed, shots)


def test_scores_follow_the_paper(head_and_case):
    assert_close(run(*head_and_case)[0].scores_BQN[0], paper(*head_and_case)[0])


def test_loss_and_its_gradients_follow_the_paper(head_and_case):
    head, case = head_and_case
    loss, expected = run(head, case)[1], paper(head, case)[1]
    assert_close(loss, expected)
    assert_close(gradients(loss, head), gradients(expected, head))


def test_every_threshold_is_tau():
    output, _ = run(random_head("proto-slwla", tau=0.21), random_case(0))
    assert output.thresholds_BQN.unique().tolist() == [0.21]


def test_both_weights_of_the_gate_start_at_one():
    assert ProtoSLWLA(WIDTH, ProtoSLWLA.Params()).gate.weight.tolist() == [[1, 1]]


def test_a_query_at_its_prototype_has_finite_gradients():
    head, case = random_head("proto-slwla"), random_case(0, (1, 1))
    case.support[0] = case.queries[0] = case.support[0][:1]
    output, loss = run(head, case)
    assert output.scores_BQN[0, 0, 0] == 0
    assert all(gradient.isfinite().all() for gradient in gradients(loss, head))

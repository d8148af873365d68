"""The idea that defines each baseline, written out one sentence at a time."""

from dataclasses import replace

import pytest
import torch
from torch.nn.functional import cosine_similarity, layer_norm, leaky_relu
from torch.testing import assert_close

from tests.vhaf.models.cases import (
    WIDTH,
    gradients,
    padded,
    random_case,
    random_head,
    run,
    softmax,
    table,
    weighted_sum,
)
from vhaf.models.graph import Edges
from vhaf.models.head import Support, Tokens
from vhaf.models.losses import contrastive
from vhaf.models.relation import Relation, RelationParams


def means(sentences):
    return [h.mean(0) for h in sentences]


def one_token_each(vectors):
    return Tokens(vectors[None, :, None], torch.ones(1, len(vectors), 1, dtype=torch.bool))


def mean_of(vectors):
    return torch.stack(vectors).mean(0)


def standard(vector):
    return layer_norm(vector, [WIDTH])


def contrast(vectors, classes, weight, temperature):
    losses = []
    for i, anchor in enumerate(vectors):
        others = [j for j in range(len(vectors)) if j != i]
        exps = {j: (cosine_similarity(anchor, vectors[j], dim=0) / temperature).exp() for j in others}
        total = sum(weight(classes[i], classes[j]) * exps[j] for j in others)
        if partners := [-(exps[j] / total).log() for j in others if classes[j] == classes[i]]:
            losses.append(mean_of(partners))
    return mean_of(losses)


def test_a_prototype_is_the_mean_of_its_examples():
    case = random_case(0, (3, 1, 2))
    prototypes = [mean_of(means(case.examples(c))) for c in range(3)]
    expected = [[-(q - p).square().sum() for p in prototypes] for q in means(case.queries)]
    assert_close(run(random_head("prototypical"), case)[0].scores_BQN[0], table(expected))


def test_matching_sums_the_attention_on_a_class_s_examples():
    case, expected = random_case(0), []
    for q in means(case.queries):
        attention = softmax([cosine_similarity(q, x, dim=0) for x in means(case.support)])
        expected.append([sum(attention[2 * c : 2 * c + 2]) for c in range(3)])
    assert_close(run(random_head("matching"), case)[0].probabilities_BQN[0], table(expected))


@pytest.mark.parametrize("model", ["matching", "graph"])
def test_repeating_its_examples_wins_a_class_no_votes(model):
    head, case = random_head(model, **({"rounds": 0} if model == "graph" else {})), random_case(0)
    repeated = replace(
        case,
        support=case.support + case.support[:2],
        assignment=[*case.assignment, 0, 0],
        support_labels=torch.cat([case.support_labels, case.support_labels[:2]]),
    )
    assert_close(run(head, repeated)[0].scores_BQN, run(head, case)[0].scores_BQN)


def test_relation_scores_come_from_a_network_and_are_regressed_on_the_labels():
    head, case = random_head("relation"), random_case(0, (3, 1, 2))
    classes = [standard(mean_of(means(case.examples(c)))) for c in range(3)]
    expected = table(
        [head.relation(head.convolutions(torch.stack([c, standard(q)], 1)).mean(0))[0] for c in classes]
        for q in means(case.queries)
    )
    output, loss = run(head, case)
    assert_close(output.scores_BQN[0], expected)
    assert_close(loss, (expected.sigmoid() - case.query_labels.double()).square().mean())


@pytest.mark.parametrize("seed", range(3))
def test_relation_soon_leaves_the_constant_score_at_a_real_encoder_s_width(seed):
    torch.manual_seed(seed)
    head, labels = Relation(384, RelationParams()), torch.eye(5, dtype=torch.bool)
    optimiser = torch.optim.Adam(head.parameters(), 1e-3)
    for _ in range(150):
        examples = torch.randn(5, 384)
        support = Support(
            one_token_each(examples), torch.arange(5)[None], labels[None], one_token_each(examples)
        )
        loss = head.loss(head(support, one_token_each(0.4 * examples + torch.randn(5, 384))), labels[None])
        optimiser.zero_grad()
        loss.backward()
        optimiser.step()
    assert loss < 0.08, "a constant score gives 0.16"


def test_graph_passes_messages_and_then_the_labels():
    head, case = random_head("graph", rounds=1), random_case(0)
    (passing,), examples = head.rounds, [standard(x) for x in means(case.support)]

    def updated(x, own=None):
        edges = [
            passing.edges.network((x - other).abs())[0] + passing.same_class * (c == own)
            for other, c in zip(examples, case.assignment, strict=True)
        ]
        message = weighted_sum(softmax(edges), examples)
        return torch.cat([x, leaky_relu(passing.convolution(torch.cat([x, message])))])

    nodes, expected = [updated(*each) for each in zip(examples, case.assignment, strict=True)], []
    for q in means(case.queries):
        shares = softmax([head.last_edges.network((updated(standard(q)) - x).abs())[0] for x in nodes])
        expected.append([sum(shares[2 * c : 2 * c + 2]) for c in range(3)])
    assert_close(run(head, case)[0].probabilities_BQN[0], table(expected))


def test_edges_are_the_same_in_pieces(monkeypatch):
    edges, nodes = Edges(WIDTH, 4), torch.randn(2, 7, WIDTH)
    whole = edges(nodes, nodes[:, :5])
    monkeypatch.setattr("vhaf.models.graph._PAIRS_AT_ONCE", 30)
    assert_close(edges(nodes, nodes[:, :5]), whole)


def test_hatt_makes_a_prototype_for_each_query_and_weights_each_feature():
    head, case, expected = random_head("proto-hatt"), random_case(0, (3, 1, 2)), []
    for q in means(case.queries):
        expected.append([])
        for xs in (means(case.examples(c)) for c in range(3)):
            weights = softmax([(head.instance_key(x) * head.instance_key(q)).tanh().sum() for x in xs])
            read = mean_of([head.feature_reader(torch.stack([x, x - mean_of(xs)], 1)) for x in xs])
            z = head.feature_weight(read)[:, 0].exp().log1p()
            expected[-1].append(-(z * (weighted_sum(weights, xs) - q) ** 2).sum())
    assert_close(run(head, case)[0].scores_BQN[0], table(expected))


def denoised(head, case, guide=lambda c, h, score: score):
    """Each support sentence under the attention of what its class has in common."""
    for H, c in zip(case.support, case.assignment, strict=True):
        v = mean_of(means(case.examples(c)))
        yield weighted_sum(softmax([guide(c, h, head.word_attention(v, h)) for h in H]), H)


def test_awatt_denoises_the_examples_and_reads_a_query_once_for_each_class():
    head, case = random_head("proto-awatt"), random_case(0)
    r = list(denoised(head, case))
    prototypes = [mean_of(r[2 * c : 2 * c + 2]) for c in range(3)]
    expected = [
        [-(p - weighted_sum(softmax([p @ h.tanh() for h in H]), H)).norm() for p in prototypes]
        for H in case.queries
    ]
    assert_close(run(head, case)[0].scores_BQN[0], table(expected))


def test_awatt_s_policy_learns_a_threshold_for_each_query_and_moves_nothing_else():
    head, case = random_head("proto-awatt"), random_case(0)
    fixed = random_head("proto-awatt", learned_threshold=False)
    fixed.load_state_dict(head.state_dict(), strict=False)
    case.query_labels[:2] = True  # these two need a low threshold, and the others a high one
    case.query_labels[2:] = run(head, case)[0].predicted_at(torch.ones(1))[0, 2:]
    assert_close(gradients(run(head, case)[1], head.word_attention), gradients(run(fixed, case)[1], fixed))
    optimiser = torch.optim.Adam(head.threshold.parameters(), 0.03)
    for _ in range(100):
        optimiser.zero_grad()
        run(head, case)[1].backward()
        optimiser.step()
    assert torch.equal(run(head, case)[0].predicted_BQN[0], case.query_labels)
    assert not torch.equal(run(fixed, case)[0].predicted_BQN[0], case.query_labels)


def test_ldf_is_guided_by_the_label_and_parts_classes_by_their_labels_likeness():
    head, case = random_head("ldf", contrast_weight=2), random_case(0, (3, 1, 2))
    labels = means(case.label_text)

    def guide(c, h, score):
        return head.gate(torch.stack([cosine_similarity(labels[c], h, dim=0), score]))[0]

    def likeness(first, second):
        return cosine_similarity(labels[first], labels[second], dim=0).clamp(min=1e-6)

    r = list(denoised(head, case, guide))
    output, loss = run(head, case)
    assert_close(output.classes_BND[0, 0], mean_of(r[:3]))
    without = run(random_head("ldf", contrast_weight=0), case)[1]
    assert_close(loss - without, 2 * contrast(r, case.assignment, likeness, 0.1))


def test_without_two_vectors_of_a_class_there_is_no_contrast():
    vectors = torch.randn(1, 3, WIDTH, requires_grad=True)
    loss = contrastive(vectors, torch.arange(3)[None], torch.zeros(1, 3, 3), 0.1)
    loss.backward()
    assert loss == 0
    assert not vectors.grad.any()


def test_lpn_s_label_weights_the_examples():
    head, case = random_head("lpn", rank=3), random_case(0, (3, 1, 2))
    xs, labels = (head.reader(padded([each]))[0][0] for each in (case.examples(0), case.label_text))
    weights = softmax([(head.example_factors(x) * head.label_factors(labels[0])).sum() for x in xs])
    assert_close(run(head, case)[0].classes_BND[0, 0], weighted_sum(weights, xs))


@pytest.mark.parametrize("count", [1, 2, 5])
def test_lpn_predicts_as_many_classes_as_it_counts(count):
    head = random_head("lpn")
    with torch.no_grad():
        head.counter.bias[count - 1] = 1000
    output, _ = run(head, random_case(0))
    ranks = output.scores_BQN.argsort(descending=True).argsort()
    assert torch.equal(output.predicted_BQN, ranks < count)


def test_lpn_adds_a_loss_for_the_count_and_one_for_contrast():
    case = random_case(0)

    def loss(count=0, contrast=0):
        return run(random_head("lpn", count_weight=count, contrast_weight=contrast), case)[1]

    head, sentences = random_head("lpn"), case.support + case.queries
    labels = torch.cat([case.support_labels, case.query_labels])
    counted = head.counter(head.reader(padded([sentences]))[0][0]).log_softmax(-1)
    assert_close(loss(count=1) - loss(), -counted[range(len(labels)), labels.sum(1) - 1].mean())

    classes = torch.cat([run(head, case)[0].classes_BND, head.reader(padded([case.label_text]))[0]], -1)
    probes, (rows, columns) = head.class_probe(classes[0]), labels.nonzero().T.tolist()
    readings = [
        weighted_sum(softmax(sentences[i] @ probes[c] / WIDTH**0.5), sentences[i])
        for i, c in zip(rows, columns, strict=True)
    ]
    assert_close(loss(contrast=1) - loss(), contrast(readings, columns, lambda *_: 1, 0.1))

"""PS3's reference, held to torch's own distributions and losses."""

import pytest

pytestmark = pytest.mark.torch


@pytest.fixture
def torch(rng):
    import torch

    torch.manual_seed(rng.integers(1 << 30))
    return torch


def assert_same_with_gradients(torch, ours, theirs, inputs):
    torch.testing.assert_close(ours, theirs)
    weights = torch.rand_like(ours)
    torch.testing.assert_close(*(torch.autograd.grad(value, inputs, weights) for value in (ours, theirs)))


def leaves(torch, *shapes):
    return [torch.randn(shape, dtype=torch.float64, requires_grad=True) for shape in shapes]


def test_gaussian_nll(ps3, torch):
    x, mu, log_sigma = inputs = leaves(torch, (9,), (), ())
    theirs = -torch.distributions.Normal(mu, log_sigma.exp()).log_prob(x).mean()
    assert_same_with_gradients(torch, ps3.gaussian_nll(*inputs), theirs, inputs)


def test_gaussian_kl(ps3, torch):
    mu, log_var = inputs = leaves(torch, (5, 3), (5, 3))
    q, standard = torch.distributions.Normal(mu, (log_var / 2).exp()), torch.distributions.Normal(0, 1)
    theirs = torch.distributions.kl_divergence(q, standard).sum(1)
    assert_same_with_gradients(torch, ps3.gaussian_kl(*inputs), theirs, inputs)


def test_reparameterize(ps3, torch):
    mu, log_var = inputs = leaves(torch, (5, 3), (5, 3))
    state = torch.get_rng_state()
    theirs = torch.distributions.Normal(mu, (log_var / 2).exp()).rsample()
    torch.set_rng_state(state)
    assert_same_with_gradients(torch, ps3.reparameterize(*inputs), theirs, inputs)


def test_categorical_nll(ps3, torch):
    (logits,), targets = leaves(torch, (7, 4)), torch.randint(4, (7,))
    theirs = -torch.distributions.Categorical(logits=1000 * logits).log_prob(targets).mean()
    assert_same_with_gradients(torch, ps3.categorical_nll(1000 * logits, targets), theirs, [logits])


def test_log_prob(ps3, torch):
    model, sentence = ps3.NeuralBigram(6, 3).double(), torch.randint(6, (8,))
    logits = torch.nn.Sequential(model.embed, torch.nn.Tanh(), model.out)(sentence[:-1])
    theirs = torch.distributions.Categorical(logits=logits).log_prob(sentence[1:]).sum()
    assert_same_with_gradients(torch, model.log_prob(sentence), theirs, list(model.parameters()))


def test_training_finds_the_counted_probabilities(ps3, torch):
    model, previous, following = ps3.NeuralBigram(2, 4), torch.tensor([0] * 4), torch.tensor([0, 1, 1, 1])
    optimizer = torch.optim.SGD(model.parameters(), lr=0.5)
    losses = [ps3.train_step(model, optimizer, previous, following) for _ in range(60)]
    entropy = torch.distributions.Categorical(torch.tensor([0.25, 0.75])).entropy().item()
    assert losses[0] > losses[-1] == pytest.approx(entropy, abs=1e-3)


@pytest.mark.parametrize("rng", [0], indirect=True)
@pytest.mark.parametrize(("mu", "sigma"), [(0.5, 0.6), (2, 1.5)])
def test_many_steps_reach_the_closed_form(ps3, torch, mu, sigma):
    z = torch.randn(30)
    x = mu + sigma * (z - z.mean()) / z.std(correction=0)
    assert ps3.fit_by_gradient(x, 0.1, 400) == pytest.approx((mu, sigma), abs=0.005 * sigma)


def test_one_step_follows_the_gradient_derived_by_hand(ps3, torch):
    x = torch.randn(9) + 1
    by_hand = 0.1 * x.mean().item(), (0.1 * ((x**2).mean() - 1)).exp().item()
    assert ps3.fit_by_gradient(x, 0.1, 1) == pytest.approx(by_hand, rel=1e-5)

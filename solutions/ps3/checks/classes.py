"""The loss of a softmax."""

import reference
import torch
from inputs import ids, tensor

from grader import Gradients, Problem

LARGE = Gradients(rtol=2e-3)  # near 1,000, float32 holds a logit to about 1e-4


def scored(rng, n, vocab_size, spread=2.0, offsets=0.0):
    logits = rng.normal(offsets, spread, (vocab_size, n)).T
    return dict(logits=tensor(logits), targets=ids(rng, vocab_size, n))


def chosen(values, targets):
    return values[torch.arange(len(targets)), targets]


# fmt: off
nll = Problem(reference.categorical_nll, Gradients())
nll.example("Two points, three classes.",
    logits=tensor([[0.3, 1.9, -0.8], [1.1, -0.4, 0.6]]), targets=torch.tensor([1, 2]))
nll.example("Large logits, in rows that lie far apart.", judge=LARGE,
    logits=tensor([[1000.3, 1001.9], [-998.6, -999.4]]), targets=torch.tensor([0, 1]))
nll.example("A very unlikely target.", logits=tensor([[0.4, 251.3, 1.7]]), targets=torch.tensor([0]))

nll.case("ordinary", "Finds the mean loss and its gradient.",
    lambda rng: [scored(rng, 7, 4), scored(rng, 5, 5)], points=2)
nll.case("one_row", "Works for a single point.", lambda rng: scored(rng, 1, 6), points=0.5)
nll.case("large_logits", "Handles logits in the thousands, in rows that lie far apart.",
    lambda rng: scored(rng, 4, 5, offsets=[1500, -1200, 0, 900]), points=1, judge=LARGE)
nll.case("unlikely_targets", "Stays finite where a target's probability underflows.",
    lambda rng: scored(rng, 8, 6, spread=600), points=0.5, judge=LARGE)

nll.mistake("sums", result=lambda right, targets: right * len(targets),
    hint="This is the sum over the points. The problem asks for their mean.")
nll.mistake("log_likelihood", result=lambda right: -right,
    hint="This is the log likelihood. A loss is its negative.")
nll.mistake("one_loss_a_row", answer=lambda logits, targets: -chosen(logits.log_softmax(1), targets),
    hint="These are the single points' losses. Return their mean.")
nll.mistake("softmax_down_columns", answer=lambda logits, targets: -chosen(logits.log_softmax(0), targets).mean(),
    hint="Your softmax runs down the columns, over the points. It should run along each row, over the classes.")
nll.mistake("not_normalised", answer=lambda logits, targets: -chosen(logits, targets).mean(),
    hint="Your loss treats logits as log probabilities. They have to be normalised first.")
nll.mistake("no_logarithm", answer=lambda logits, targets: -chosen(logits.softmax(1), targets).mean(),
    hint="Your loss is made of probabilities. It should be made of their logarithms.")
nll.mistake("softmax_twice", given=lambda logits: dict(logits=logits.softmax(1)),
    hint="Your loss takes a softmax of probabilities, so the softmax is applied twice.")
nll.mistake("every_target_in_every_row", answer=lambda logits, targets: -logits.log_softmax(1)[:, targets].mean(),
    hint="Your loss scores every target against every row, as [:, targets] does. Row i goes with targets[i] alone.")
nll.mistake("averages_over_classes", result=lambda right, logits: right / logits.shape[1],
    hint="Your mean runs over all N × V entries. It should run over the N points.")
nll.mistake("exponentiates_logits", answer=lambda logits, targets:
        (logits.exp().sum(1).log() - chosen(logits, targets)).mean(),
    hint="Your loss is not finite for logits of a large size, where exp overflows or underflows. "
         "Subtract each row's maximum first, or use a torch function that does this.")
nll.mistake("log_of_softmax", answer=lambda logits, targets: -chosen(logits.softmax(1), targets).log().mean(),
    hint="An unlikely target's probability underflows to 0 before you take its logarithm. "
         "Work with logarithms in every step.")
nll.mistake("one_shift_for_all", answer=lambda logits, targets:
        ((logits - logits.max()).exp().sum(1).log() + logits.max() - chosen(logits, targets)).mean(),
    hint="Your logits are all shifted by one maximum, so a row far below it underflows. Shift each row by its own.")
nll.mistake("shifts_one_term", result=lambda right, logits: right - logits.max(1).values.mean(),
    hint="You subtract each row's maximum inside the sum, but not from the target's logit. Subtract it in both places.")
nll.mistake("pads_the_probability", answer=lambda logits, targets:
        -(chosen(logits.softmax(1), targets) + 1e-9).log().mean(),
    hint="An epsilon inside the logarithm caps the loss of an unlikely target. "
         "Work with logarithms, and add no epsilon.")

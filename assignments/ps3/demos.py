"""The notebook's demonstrations, run on your functions in ps3.py: `python demos.py`.

Close each picture to see the next.
"""

from grader.student.live import demo
from ps3 import *


import plots
import ps3_data


def see_landscape():
    x, rows = ps3_data.log_lengths(), []
    for point in torch.cartesian_prod(torch.linspace(1.2, 4.2, 15), torch.linspace(-0.6, 1, 11)):
        point.requires_grad_()
        loss = gaussian_nll(x, point[0], point[1])
        loss.backward()
        rows.append([*point.tolist(), loss.item(), *point.grad.tolist()])
    plots.landscape(rows, best=(x.mean(), x.std(correction=0).log()))


demo(see_landscape)


def see_kl():
    log_var = torch.linspace(-6, 3, 100)[:, None]
    lines = {f"mu = {mu}": gaussian_kl(torch.full_like(log_var, mu), log_var) for mu in (0, 2)}
    plots.curves(log_var, lines, "log variance", "KL from the standard Gaussian, nats")


demo(see_kl)


def see_posterior():
    torch.manual_seed(0)
    x = torch.tensor([3.0, -2.0])
    mu, log_var = torch.zeros(1, 2, requires_grad=True), torch.zeros(1, 2, requires_grad=True)

    def draws():
        return reparameterize(mu.expand(300, 2), log_var.expand(300, 2))

    before = draws().detach()
    optimizer = torch.optim.SGD([mu, log_var], lr=0.1)
    for _ in range(200):
        optimizer.zero_grad()
        loss = 2 * ((x - draws()) ** 2).sum(1).mean() + gaussian_kl(mu, log_var).sum()
        loss.backward()
        optimizer.step()
    print("mean", mu.detach().numpy().round(2), " variance", log_var.exp().detach().numpy().round(2))
    plots.clouds({"before": before, "after": draws().detach()}, x)


demo(see_posterior)


def see_margins():
    margins = torch.linspace(-50, 200, 126)
    rows = torch.stack([torch.zeros_like(margins), margins], dim=1)
    yours = [float(categorical_nll(row[None], torch.tensor([0]))) for row in rows]
    lines = {"yours": yours, "log of a softmax": -rows.softmax(1)[:, 0].log()}
    plots.curves(margins, lines, "wrong logit minus right logit", "loss, nats")


demo(see_margins)


def see_untrained():
    torch.manual_seed(0)
    data = ps3_data.corpus()
    model, sentence = NeuralBigram(data.vocab_size, 32), data.encode("I do not know what to say")
    size = sum(parameter.numel() for parameter in model.parameters())
    print(f"{size:,} parameters, where the table has {data.vocab_size**2:,}")
    print(f"{-model.log_prob(sentence).item() / (len(sentence) - 1):.2f} nats a word; log V is {math.log(data.vocab_size):.2f}")


demo(see_untrained)


def see_training():
    torch.manual_seed(0)
    data = ps3_data.corpus()
    model = NeuralBigram(data.vocab_size, 32)
    optimizer = torch.optim.AdamW(model.parameters(), lr=0.02, weight_decay=0.1)
    losses, validation = [], {}
    for step in range(601):
        if step % 100 == 0:
            with torch.no_grad():
                validation[step] = float(categorical_nll(model(data.validation[0]), data.validation[1]))
        batch = data.train[:, torch.randint(data.train.shape[1], (512,))]
        losses.append(float(train_step(model, optimizer, *batch)))
    plots.training(losses, validation, ps3_data.counted_losses())
    for text in "I do not know what to say", "I say to what know not do":
        print(f"{model.log_prob(data.encode(text)).item():6.1f}  {text}")


demo(see_training)


def see_fit():
    x = ps3_data.log_lengths()
    fits = {f"{steps} steps": tuple(map(float, fit_by_gradient(x, 0.1, steps))) for steps in (20, 300)}
    fits["closed form"] = x.mean().item(), x.std(correction=0).item()
    plots.histogram(x, fits, "log of a sentence's length")


demo(see_fit)

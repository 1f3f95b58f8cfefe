format: 2
title: "Problem set 3: maximum likelihood by gradient"
# Fixes the hidden inputs. Anyone who can read this file can compute them: change it for your class.
seed: "f0fdd216b2fdb5f68976e7a022a919a0"
points: 30
packages: ["torch>=2.2"]
forbidden: [
  torch.distributions, cross_entropy, cross_entropy_loss, linear_cross_entropy, nll_loss, gaussian_nll_loss,
  poisson_nll_loss, kl_div, mse_loss, binary_cross_entropy, binary_cross_entropy_with_logits, CrossEntropyLoss,
  LinearCrossEntropyLoss, NLLLoss, GaussianNLLLoss, PoissonNLLLoss, KLDivLoss, MSELoss, BCELoss, BCEWithLogitsLoss,
]
supplied: [ps3_data.py, plots.py]
datasets: [text]
limits:
  cpu_seconds: 15  # generous, since plain loops over a tensor's entries are slow

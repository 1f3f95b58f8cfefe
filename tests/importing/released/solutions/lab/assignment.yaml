format: 2
title: Made-up lab
seed: 15c6f439ef59dfe901767cefb5d7cbaa
points: 10
packages: []
limits:
  cpu_seconds: 10
  memory_mb: 2048

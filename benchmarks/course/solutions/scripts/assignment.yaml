format: 2
title: Four programs
seed: benchmark-of-programs
points: 20

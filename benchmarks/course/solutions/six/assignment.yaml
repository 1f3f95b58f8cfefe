format: 2
title: "Six questions in numpy"
seed: "5f0c1d7e9a3b48c2b6e4d8a1f7c3905e"
points: 6

# `auto` under the protocol of the best published figures: 90% of the ratings for training.
datasets: [ml-1m, ml-10m]
split: 90:10
models:
  - auto
  - {model: auto, label: auto at effort 4, effort: 4}
seed: 0
repeats: 3

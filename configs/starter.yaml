# A small experiment on the built-in synthetic ratings, which need no download.
# For real data, name one of `hdi-bench data list`, or a file: dataset: ../ratings.csv
dataset: synthetic
split: 7:1:2
models: [bias, sgd, adma, svd++, auto]
seed: 0
repeats: 3

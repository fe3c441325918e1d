# The ADMA paper's protocol on MovieLens 1M.
dataset: ml-1m
split: 7:1:2
models: [M1, M2, M3, M4, M5, M6]
seed: 0
repeats: 10

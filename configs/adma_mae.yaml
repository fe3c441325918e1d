# The ADMA paper's Table 5 and Figure 3, on its own datasets.
# Three of the datasets must be imported first, or left out with --skip-missing.
# `hdi-bench reproduce` runs this protocol on small public datasets.
datasets: [douban, ml-20m, flixster, yahoo-r2, epinions]
split: 7:1:2
monitor: mae
metrics: [mae, rmse]
repeats: 10
models:
  - {model: sgd, label: M1 SGD}
  - {model: momentum, label: M2 momentum}
  - {model: adam, label: M3 Adam}
  - {model: alf, label: M4 ALF}
  - {model: delf, label: M5 DELF}
  - {model: adma, label: M6 ADMA}
  # Controls, whose runs adma_rmse.yaml shares. The ablations and tuned SGD are there.
  - bias
  - popular
  - auto

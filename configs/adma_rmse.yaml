# The ADMA paper's Table 4 and Figure 2, on its own datasets, with the controls that it lacks.
# Three of the datasets must be imported first, or left out with --skip-missing.
# `hdi-bench reproduce` runs this protocol on small public datasets.
datasets: [douban, ml-20m, flixster, yahoo-r2, epinions]
split: 7:1:2
monitor: rmse
repeats: 10
models:
  - {model: sgd, label: M1 SGD}
  - {model: momentum, label: M2 momentum}
  - {model: adam, label: M3 Adam}
  - {model: alf, label: M4 ALF}
  - {model: delf, label: M5 DELF}
  - {model: adma, label: M6 ADMA}
  # Controls
  - {model: adma, label: ADMA no annealing, annealing: 0}
  - {model: adma, label: ADMA no screening, screening: false}
  - {model: sgd, label: tuned SGD, tune: {trials: 20}}
  - bias
  - popular
  - auto

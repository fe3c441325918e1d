# The BLS-SVD++ paper's Tables 1 to 4 and its figures, with the controls that it lacks.
# `hdi-bench reproduce` runs this protocol on small public datasets.
datasets: [filmtrust, ml-1m, ml-10m]
split: 80:20
metrics: [rmse, mae, recall@50, recall@100, recall@150, recall@200, recall@300]
repeats: 10
models:
  - {model: svd, label: SVD}
  - {model: rsvd, label: RSVD}
  - {model: svd++, label: SVD++}
  - {model: bls-svd++, label: BLS-SVD++}
  # The other reading of the line search
  - {model: bls-svd++, label: BLS-SVD++ per epoch, search: epoch}
  # Controls
  - {model: decay-svd++, label: SVD++ decay only}
  - bias
  - popular
  - auto

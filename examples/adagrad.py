"""An example of an update rule."""

import numpy as np

import hdi_bench as hb


@hb.register("adagrad", lr=0.1)
class AdaGrad(hb.Rule):
    """Each factor's step shrinks with the gradients it has seen (Duchi et al., 2011)."""

    epsilon: float = 1e-8

    row_state = ("squares",)

    def step(self, row, gradient, lr, state):
        state.squares += gradient**2
        return row - lr * gradient / (np.sqrt(state.squares) + self.epsilon)

"""An example of a controller."""

from pydantic import Field

import hdi_bench as hb


@hb.register("bold-driver")
class BoldDriver(hb.Controller):
    """Speed up while the training loss falls; otherwise undo the pass and slow down."""

    lr: float = Field(0.003, gt=0)
    reg: float = Field(0.05, ge=0)
    grow: float = Field(1.05, ge=1)
    shrink: float = Field(0.5, gt=0, lt=1)

    def steer(self, training):
        lr, last_loss = self.lr, training.loss(self.reg)
        while True:
            training.train(lr, self.reg)
            loss = training.loss(self.reg)
            if loss < last_loss:
                lr, last_loss = lr * self.grow, loss
            else:
                training.undo()
                lr *= self.shrink
            yield

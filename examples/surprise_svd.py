"""An example of a whole model. It needs `pip install scikit-surprise`."""

import numpy as np
import surprise
from pydantic import Field

import hdi_bench as hb


@hb.register("surprise-svd")
class SurpriseSvd(hb.Model):
    """Surprise's SVD, on hdi-bench's splits."""

    rank: int = Field(20, ge=1)
    epochs: int = Field(20, ge=1)
    lr: float = Field(0.005, gt=0)
    reg: float = Field(0.02, ge=0)

    def fit(self, task):
        train = task.train
        by_user = {user: [] for user in range(train.n_users)}
        for user, item, rating in zip(
            train.users.tolist(), train.items.tolist(), train.values.tolist(), strict=True
        ):
            by_user[user].append((item, rating))
        # Built directly, so that Surprise's rows are in the order of hdi-bench's indices.
        sizes = train.n_users, train.n_items, len(train)
        ratings = surprise.Trainset(by_user, {}, *sizes, train.scale, {}, {})
        svd = surprise.SVD(
            n_factors=self.rank,
            n_epochs=self.epochs,
            lr_all=self.lr,
            reg_all=self.reg,
            random_state=np.random.RandomState(task.random().integers(2**32)),
        ).fit(ratings)
        task.trace.iterations = task.trace.passes = self.epochs
        return hb.Factors(svd.pu, svd.qi, svd.bu, svd.bi, ratings.global_mean)

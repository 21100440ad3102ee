"""Train a small classifier that sorts support tickets into three queues."""

import numpy as np
import xgboost as xgb


def make_tickets(count):
    rng = np.random.default_rng(4)
    features = rng.normal(size=(count, 5))
    urgency = features[:, 0] + 0.5 * features[:, 1] + rng.normal(scale=0.5, size=count)
    return features, np.digitize(urgency, [0.6, 1.6])


features, queues = make_tickets(400)
train = xgb.DMatrix(features[:300], label=queues[:300])
held_out = xgb.DMatrix(features[300:])
settings = {"objective": "multi:softprob", "num_class": 3, "max_depth": 3, "nthread": 1}
model = xgb.train(settings, train, num_boost_round=8)  # <- changes
chances = model.predict(held_out)
loss = -np.log(chances[np.arange(100), queues[300:]]).mean()
print(f"{train.num_row()} tickets, held-out log loss {loss:.4f}")

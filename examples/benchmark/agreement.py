"""The largest difference from PyTorch's weights after 100 steps of each update rule."""

from functools import partial

import numpy as np
from timing import head, row
from training import Training

import gdlearn as gd

LIMIT = 1e-10


def run(bench):
    if bench.quick:
        return
    from torch import optim

    same = {"batch_size": 8, "sampling": "cyclic"}
    sgd, their_sgd = partial(gd.MiniBatchGD, **same), partial(optim.SGD, lr=0.05)
    nesterov = {"momentum": 0.9, "nesterov": True}
    warmup = partial(optim.lr_scheduler.LinearLR, start_factor=1 / 30, total_iters=29)
    # The adaptive rules have their default settings on both sides.
    rules = {
        "plain": (sgd(0.05), their_sgd),
        "momentum": (sgd(0.05, momentum=0.9), partial(their_sgd, momentum=0.9)),
        "Nesterov": (sgd(0.05, **nesterov), partial(their_sgd, **nesterov)),
        "`AdaGrad`": (gd.AdaGrad(**same), optim.Adagrad),
        "`RMSProp`": (gd.RMSProp(**same), optim.RMSprop),
        "`Adam`": (gd.Adam(**same), optim.Adam),
        "`AdamW`": (gd.AdamW(**same), optim.AdamW),
        "`Adadelta`": (gd.Adadelta(**same), optim.Adadelta),
        "`clip_norm`": (sgd(0.05, clip_norm=0.3), their_sgd),
        "`Warmup`": (sgd(gd.Warmup(0.05, 30)), their_sgd),
    }
    t, gaps = Training((5, 6, 4, 3), 40, 8, 20), []
    for ours, rule in rules.values():
        schedule = warmup if callable(ours.learning_rate) else None
        both = t.gdlearn(optimizer=ours), t.torch(rule, False, ours.clip_norm, schedule)
        a, b = (np.concatenate([part.ravel() for layer in x for part in layer]) for x in both)
        gaps.append(np.abs(a - b).max())
    head(*rules)
    row(*(f"{gap:.0e}" for gap in gaps))
    if not np.max(gaps) <= LIMIT:
        raise SystemExit(f"A rule differs from PyTorch's by more than {LIMIT}.")

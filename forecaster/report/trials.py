"""What trials.csv says about a search. Only coarse scores are used, since budgets are never ranked together."""

import numpy as np
import pandas as pd

BOOKKEEPING = ["trial", "round", "status", "epochs", "steps", "windows", "score", "error"]
FEWEST_FOR_IMPORTANCE = 8


def progress(trials: pd.DataFrame) -> pd.DataFrame:
    """For each coarse candidate in the order asked: the `cost` so far, its `score`, and the `best` score so far."""
    coarse = trials[trials["round"] == 0]
    scores = coarse["score"].to_numpy(float)
    costs = coarse["windows"].fillna(0).to_numpy(float).cumsum()
    return pd.DataFrame({"cost": costs, "score": scores, "best": np.fmin.accumulate(scores)})


def importance(trials: pd.DataFrame) -> pd.DataFrame:
    """For each searched hyperparameter, the `share` of the variance in score ranks that it explains, and a `p_value`.

    This is the Kruskal-Wallis test over its values, or over bands of them. The share that chance alone would
    explain is taken off, so that having many values is no advantage.
    """
    from scipy.special import chdtrc

    scored = trials[(trials["round"] == 0) & (trials["status"] == "ok")].dropna(subset="score")
    count, ranks = len(scored), scored["score"].rank().to_numpy()
    found = {}
    if count >= FEWEST_FOR_IMPORTANCE and ranks.std() > 0:
        bands = 3 if count < 40 else 5
        for name, values in scored.drop(columns=BOOKKEEPING).items():
            if pd.api.types.is_numeric_dtype(values) and values.nunique() > bands:
                values = values.rank() * bands // (count + 1)
            groups = pd.factorize(values, use_na_sentinel=False)[0]
            sizes = np.bincount(groups)
            if 1 < len(sizes) < count:
                explained = (np.bincount(groups, ranks - ranks.mean()) ** 2 / sizes).sum() / ranks.var(ddof=1)
                freedom = len(sizes) - 1
                found[name] = max(0, (explained - freedom) / (count - 1 - freedom)), chdtrc(freedom, explained)
    table = pd.DataFrame.from_dict(found, orient="index", columns=["share", "p_value"])
    return table.sort_values("share", ascending=False, kind="stable")

"""Events for the shopping examples, and their score.

Run an example with a CSV file of your own, whose columns are day, basket and item. Without one they are made up.
"""

import sys

import numpy as np
import pandas as pd


def events():
    """Made-up items go on sale over 30 days. A few sell far more than the rest, and half a basket is from one aisle."""
    if len(sys.argv) > 1:
        return pd.read_csv(sys.argv[1])
    random = np.random.default_rng(0)
    basket = random.integers(30_000, size=180_000)
    aisle = np.where(random.random(len(basket)) < 0.5, basket % 40, 40 * random.random(len(basket)) ** 2).astype(int)
    place = (20 + basket // 1000) * random.random(len(basket)) ** 2
    return pd.DataFrame({"day": basket // 1000, "basket": basket, "item": 1000 * aisle + place.astype(int)})


def baskets_of(table):
    """The distinct items of each basket that has several, in a random order."""
    baskets = table.drop_duplicates(["basket", "item"]).sample(frac=1, random_state=0).groupby("basket")["item"]
    return [items for items in baskets.agg(list) if len(items) > 1]


def report(model, held_out, top=20):
    """Hide one item of each basket, and count how often it is recommended from the others."""
    hidden, contexts = np.array([basket[:1] for basket in held_out]), [basket[1:] for basket in held_out]
    recommended, _ = model.predict_output_batch(contexts, top)
    commonest = model.wv.index_to_key[: top + max(map(len, contexts))]
    best_sellers = np.array([[item for item in commonest if item not in context][:top] for context in contexts])
    ours, baseline = ((found == hidden).any(axis=1).mean() for found in (recommended, best_sellers))
    return f"recall at {top}: {ours:.1%}, and {baseline:.1%} for the best-sellers"

"""Every form that users hold, in every call: the answer of plain lists, or an error that names the cause."""

import functools

import numpy as np
import pandas
import polars
import pyarrow
import pytest
import torch
from helpers import make, tagged
from scipy import sparse

from gensim_torchwild import Corpus, Walks

IDS = 100 + np.random.default_rng(0).integers(40, size=(60, 2))
ROWS = {"ids": IDS.tolist(), "words": [[f"w{key}" for key in row] for row in IDS.tolist()]}


def with_masked_cells(rows):
    padded = np.array([row[:1] + row for row in rows] if isinstance(rows[0], list) else rows[:1] + rows)
    return np.ma.masked_array(padded, np.broadcast_to(np.arange(padded.shape[-1]) == 0, padded.shape))


FORMS = {
    "tuple": tuple,
    "iterator": iter,
    "array": np.array,
    "array of objects": lambda rows: np.fromiter(rows, object),
    "arrays": lambda rows: list(np.array(rows)),
    "masked": with_masked_cells,
    "nothing masked": np.ma.masked_array,
    "tensor": torch.tensor,
    "tensors": lambda rows: list(torch.tensor(rows)),
    "arrow": pyarrow.array,
    "arrow in chunks": lambda rows: pyarrow.chunked_array([rows[:7], rows[7:]]),
    "arrow scalars": lambda rows: list(pyarrow.array(rows)),
    "pandas": lambda rows: pandas.Series(rows, range(len(rows), 0, -1)),
    "pandas on arrow": lambda rows: pyarrow.array(rows).to_pandas(types_mapper=pandas.ArrowDtype),
    "polars": polars.Series,
    "Corpus": Corpus,
    "table": lambda rows: pandas.DataFrame({"only": rows}),
    "sparse": lambda rows: sparse.csr_matrix(np.array(rows)),
}


@functools.cache
def model_of(keys):
    return make("dm", tagged(ROWS[keys]), min_count=1)


def trained(texts):
    (model := make("cbow", min_count=1)).build_vocab(texts)
    return [(type(key), key) for key in model.wv.index_to_key], model.wv.expandos


#: Whether each takes rows of keys, and what it does with them.
CALLS = {
    "texts": (True, lambda model, given: trained(given)),
    "Corpus": (True, lambda model, given: list(Corpus(given))),
    "infer_vectors": (True, lambda model, given: model.infer_vectors(given)),
    "lists of tags": (True, lambda model, given: list(Corpus(ROWS["ids"], tags=given))),
    "edges": (True, lambda model, given: list(Walks(given, length=4))),
    "contexts": (True, lambda model, given: model.predict_output_batch(given)),
    "baskets": (True, lambda model, given: model.wv.most_similar_batch(given)),
    "tags": (False, lambda model, given: list(Corpus(ROWS["ids"], tags=given))),
    "queries": (False, lambda model, given: model.wv.most_similar_batch(given)),
    "positive": (False, lambda model, given: model.wv.most_similar(given)),
    "among": (False, lambda model, given: model.wv.most_similar_batch(among=given)),
    "infer_vector": (False, lambda model, given: model.infer_vector(given)),
    "rows": (False, lambda model, given: model.wv[given]),
}
REFUSED = {
    **{("table", call): "whole DataFrame" for call in CALLS},
    **{("sparse", call): "sparse matrix" for call in CALLS},
    ("table", "edges"): "two nodes",
    ("sparse", "edges"): "square",
    ("masked", "edges"): "two nodes",
    ("masked", "tags"): "the tag of text 0 .* is missing",
    ("masked", "queries"): "masked cell",
}
CASES = [
    (form, call, keys)
    for form in FORMS
    for call, (takes_rows, _) in CALLS.items()
    for keys in ROWS
    if (keys == "ids" or form not in ("tensor", "tensors", "sparse")) and (takes_rows or form != "Corpus")
]


@pytest.mark.parametrize(("form", "call", "keys"), CASES)
def test_every_form_in_every_call(form, call, keys):
    takes_rows, ask = CALLS[call]
    plain = ROWS[keys] if takes_rows else [row[0] for row in ROWS[keys]]
    if (form, call) in REFUSED:
        with pytest.raises((TypeError, ValueError), match=REFUSED[form, call]):
            ask(model_of(keys), FORMS[form](plain))
    else:
        np.testing.assert_equal(ask(model_of(keys), FORMS[form](plain)), ask(model_of(keys), plain))

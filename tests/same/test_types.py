"""What each method returns, and each public attribute afterwards, has gensim's exact type."""

import gensim
import numpy as np
import pytest
from beside_gensim import assert_documented, types_in
from helpers import lee

import gensim_torchwild
from benchmarks.methods import CALLS, Models, Table, as_ids

pytestmark = pytest.mark.filterwarnings("ignore")
#: Attributes that differ on purpose, with the row that says so.
ON_PURPOSE = {
    ".history": "a model's attributes",
    ".norms": "`norms`",
    ".running_training_loss": "loss",
}
MAKERS = {
    "words": lambda library, scratch: Models(library, lee(12), scratch),
    "many words": lambda library, scratch: Models(library, lee(), scratch),
    "ids": lambda library, scratch: Models(library, as_ids(lee(12)), scratch),
    "NumPy's strings": lambda library, scratch: Models(library, [list(np.array(text)) for text in lee(12)], scratch),
    **{
        f"vectors of {kind}": lambda library, scratch, kind=kind: Table(library, kind, 2100, scratch)
        for kind in ("words", "ids", "FastText")
    },
}
QUERIES = {
    "a row's number": lambda g: g.wv.get_index(np.int32(3), -1) if g.kind != "ids" else None,
    "in": lambda g: (g.key in g.wv, "unheard" in g.wv, g.wv.has_index_for(g.key)),
    "all scores": lambda g: g.wv.most_similar(g.key, topn=None),
    "weighted": lambda g: g.wv.get_mean_vector(g.keys, np.arange(200.0), post_normalize=False),
    "similarity": lambda g: (
        g.wv.similarity(*g.keys[:2]),
        g.wv.n_similarity(g.keys, g.keys[:9]),
        g.wv.rank(*g.keys[:2]),
    ),
    "attributes": lambda g: g.wv.vectors_for_all(g.keys, copy_vecattrs=True),
}


def all_types(given):
    found = {}
    calls = {
        name: call
        for name, call in CALLS.items()
        if given.takes(name) and ("KeyedVectors." in name) == (type(given) is Table)
    }
    for name, call in (calls | QUERIES if type(given) is Table else calls).items():
        found |= types_in(call(given), f"{name}: result")
        for attribute, value in vars(given).items():
            if hasattr(value, "add_lifecycle_event"):
                found |= types_in(value, f"{name}: {attribute}")
    return found


@pytest.mark.parametrize("kind", MAKERS)
def test_types_are_gensims(request, tmp_path, kind):
    expected = all_types(MAKERS[kind](gensim.models, tmp_path))
    sides = [all_types(MAKERS[kind](gensim_torchwild, tmp_path))]
    request.getfixturevalue("patched")
    sides.append(all_types(MAKERS[kind](gensim.models, tmp_path)))
    on_purpose = ON_PURPOSE | ({".vocab keys": "NumPy's strings in `Phrases.vocab`"} if "NumPy" in kind else {})
    for row in on_purpose.values():
        assert_documented(row)
    for found in sides:
        paths = (path for path in found | expected if not any(name in path for name in on_purpose))
        differing = {
            path.partition(": ")[2]: (path, found.get(path), expected.get(path))
            for path in paths
            if found.get(path) != expected.get(path)
        }
        assert len(expected) > 100 and not differing, "\n".join(map(str, differing.values()))

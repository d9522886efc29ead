"""crossing.py write|read LIBRARY PATH: save models of each kind, or load them and train on."""

import importlib
import sys

from gensim.models.doc2vec import TaggedDocument
from gensim.test.utils import common_texts

action, library, path = sys.argv[1], importlib.import_module(sys.argv[2]), sys.argv[3]
texts = common_texts * 9
documents = [TaggedDocument(words, [n, "all"]) for n, words in enumerate(texts)]
for name, corpus in {"Word2Vec": texts, "Doc2Vec": documents, "FastText": texts}.items():
    if action == "write":
        more = {"bucket": 99} if name == "FastText" else {"compute_loss": True}
        getattr(library, name)(corpus, min_count=1, hs=1, sample=0, **more).save(path + name, sep_limit=500)
    else:
        model = getattr(library, name).load(path + name)
        before = model.wv.vectors.copy()
        model.train(corpus, total_examples=len(corpus), epochs=1)
        assert (model.wv.vectors != before).any()

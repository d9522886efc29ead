"""From tokens to each term's neighbours, with phrases such as "west_bank" as terms."""

from gensim.models.phrases import ENGLISH_CONNECTOR_WORDS
from gensim.test.utils import datapath
from gensim.utils import simple_preprocess

from gensim_torchwild import Phrases, Word2Vec

with open(datapath("lee_background.cor"), encoding="utf-8") as lines:
    texts = [simple_preprocess(line) for line in lines]

phrases = Phrases(texts, connector_words=ENGLISH_CONNECTOR_WORDS).freeze()
model = Word2Vec(phrases[texts], sg=1, epochs=20, workers=-1)  # the phrases are applied once
terms = [term for term in model.wv.index_to_key if "_" in term][:20]
neighbours, _ = model.wv.most_similar_batch(terms, topn=4)
for term, row in zip(terms, neighbours, strict=True):
    print(f"{term}: {', '.join(row)}")

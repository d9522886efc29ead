"""Train the same Doc2Vec with gensim and with the engine, on the news articles that ship with gensim."""

import time

from gensim.models.doc2vec import TaggedDocument
from gensim.test.utils import datapath
from gensim.utils import simple_preprocess

from gensim_torchwild import Doc2Vec

with open(datapath("lee_background.cor"), encoding="utf-8") as file:
    articles = file.readlines()
documents = [TaggedDocument(simple_preprocess(text), [n]) for n, text in enumerate(articles)]

print("Loading the kernel (the first run ever compiles it)...")
Doc2Vec(documents, dm=0, epochs=1)

seconds = {}
for backend in ("gensim", "torchwild"):
    started = time.perf_counter()
    model = Doc2Vec(documents, dm=0, min_count=2, epochs=60, workers=-1, backend=backend)
    seconds[backend] = time.perf_counter() - started
    print(f"\n{backend}: {seconds[backend]:.1f} s. Most like: {articles[0][:70]}...")
    for number, likeness in model.dv.most_similar(0, topn=3):
        print(f"  {likeness:.2f}  {articles[number][:80]}...")
print(f"\ntorchwild finished {seconds['gensim'] / seconds['torchwild']:.1f} times sooner.")

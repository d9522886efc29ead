"""Train the same Doc2Vec with gensim and with the engine, on the news articles that ship with gensim."""

import time

from gensim.models.doc2vec import TaggedDocument
from gensim.test.utils import datapath
from gensim.utils import simple_preprocess

from gensim_torchwild import Doc2Vec, Torchwild

with open(datapath("lee_background.cor"), encoding="utf-8") as file:
    articles = file.readlines()
documents = [TaggedDocument(simple_preprocess(text), [n]) for n, text in enumerate(articles)]
BACKENDS = {"gensim": "gensim", "threads": "torchwild", "worker processes": Torchwild(processes="always")}

print("Loading the kernel, which the first run ever compiles, and starting the worker processes...")
for backend in BACKENDS.values():
    Doc2Vec(documents, dm=0, epochs=1, workers=-1, backend=backend)

seconds = {}
for name, backend in BACKENDS.items():
    started = time.perf_counter()
    model = Doc2Vec(documents, dm=0, min_count=2, epochs=60, workers=-1, backend=backend)
    seconds[name] = time.perf_counter() - started
    print(f"\n{name}: {seconds[name]:.1f} s. Most like: {articles[0][:70]}...")
    for number, likeness in model.dv.most_similar(0, topn=3):
        print(f"  {likeness:.2f}  {articles[number][:80]}...")
threads, processes = (seconds["gensim"] / seconds[name] for name in ("threads", "worker processes"))
print(f"\ntorchwild was {threads:.1f} times as fast on threads, and {processes:.1f} on worker processes.")

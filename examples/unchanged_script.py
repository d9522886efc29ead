"""A plain gensim script. Run it on the engine with: python -m gensim_torchwild examples/unchanged_script.py"""

import logging

from gensim.models import Word2Vec
from gensim.models.word2vec import LineSentence
from gensim.test.utils import datapath

logging.basicConfig(format="%(message)s", level=logging.INFO)
model = Word2Vec(LineSentence(datapath("head500.noblanks.cor")), sg=1, epochs=2)
print(model.wv.most_similar("war", topn=3))

"""A script for plain gensim whose class tokenises as it streams: `script_reader.py FILE READER [--corpus]`.

It finds phrases in a compressed file of JSON Lines, trains CBOW for ten epochs, and prints its class's passes over the
file. The reader "file" is gensim's `LineSentence` instead, and takes a file of plain text.
"""

import gzip
import json
import re
import sys

from gensim.models import Phrases, Word2Vec
from gensim.models.word2vec import LineSentence
from gensim.parsing.preprocessing import STOPWORDS, preprocess_string
from gensim.utils import simple_preprocess

MARKUP = re.compile(r"<[^>]*>|https?://\S+")
WORD = re.compile(r"[a-z']{2,}")
passes = []


def cleaned(text):
    return [word for word in WORD.findall(MARKUP.sub(" ", text.lower())) if word not in STOPWORDS]


TOKENISERS = {
    "list": str.split,
    "split": str.split,
    "simple": simple_preprocess,
    "clean": cleaned,
    "stem": preprocess_string,
}


class Reviews:
    def __init__(self, path, tokenise):
        self.path = path
        self.tokenise = tokenise

    def __iter__(self):
        with gzip.open(self.path, "rt", encoding="utf-8") as lines:
            for line in lines:
                yield self.tokenise(json.loads(line)["text"])
        passes.append(self.path)


path, reader = sys.argv[1:3]
reviews = LineSentence(path) if reader == "file" else Reviews(path, TOKENISERS[reader])
if "--corpus" in sys.argv:
    from gensim_torchwild import Corpus

    reviews = Corpus(reviews)
elif reader == "list":
    reviews = list(reviews)

phrased = Phrases(reviews).freeze()[reviews]
model = Word2Vec(workers=2)
model.build_vocab(phrased)
model.train(phrased, total_examples=model.corpus_count, epochs=10)
print(len(passes))

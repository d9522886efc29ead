"""Three kinds of model on the same reviews, as it would be written for plain gensim: `script_models.py REVIEWS`."""

import sys
import tempfile

from gensim.models import Doc2Vec, FastText, Word2Vec
from gensim.models.doc2vec import TaggedDocument
from gensim.utils import simple_preprocess

with open(sys.argv[1], encoding="utf-8") as file:
    reviews = [simple_preprocess(line) for number, line in enumerate(file) if number % 5 == 0]

skipgram = Word2Vec(reviews, sg=1, workers=2)
thesaurus = {word: skipgram.wv.most_similar(word) for word in skipgram.wv.index_to_key[:500]}
with tempfile.TemporaryDirectory() as folder:
    skipgram.wv.save_word2vec_format(f"{folder}/vectors.txt")

subwords = FastText(reviews, workers=2)
sentences = [subwords.wv.get_sentence_vector(review) for review in reviews[:1000]]

documents = Doc2Vec([TaggedDocument(review, [number]) for number, review in enumerate(reviews)], workers=2)
alike = [documents.dv.most_similar([documents.infer_vector(review)]) for review in reviews[:500]]
print(f"{sum(found[0][0] == number for number, found in enumerate(alike))} of {len(alike)} reviews find themselves")

"""A study of film reviews, as it would be written for plain gensim: `script_study.py REVIEWS`."""

import sys

import numpy as np
from gensim.models import Doc2Vec, Phrases, Word2Vec
from gensim.models.doc2vec import TaggedDocument
from gensim.test.utils import datapath
from gensim.utils import simple_preprocess

with open(sys.argv[1], encoding="utf-8") as file:
    reviews = [simple_preprocess(line) for number, line in enumerate(file) if number % 3 == 0]
bigrams = Phrases(reviews).freeze()
reviews = [bigrams[review] for review in reviews]

middle = len(reviews) // 2
early, late, whole = (Word2Vec(part, workers=2) for part in (reviews[:middle], reviews[middle:], reviews))
analogies, _ = whole.wv.evaluate_word_analogies(datapath("questions-words.txt"))
_, spearman, _ = whole.wv.evaluate_word_pairs(datapath("wordsim353.tsv"), dummy4unknown=True)
thesaurus = {word: whole.wv.most_similar(word) for word in whole.wv.index_to_key[:2000]}
features = np.stack([whole.wv.get_mean_vector(review) for review in reviews])
likeness = [whole.wv.n_similarity(reviews[0], other) for other in reviews[:500]]
next_words = [whole.predict_output_word(review[:6]) for review in reviews[:1000]]

tagged = [TaggedDocument(review, [number]) for number, review in enumerate(reviews[:4000])]
documents = Doc2Vec(tagged, dm=0, epochs=10, workers=2)
unseen = [documents.infer_vector(review) for review in reviews[-2000:]]
print(f"analogies {analogies:.3f}, word pairs {spearman[0]:.2f}")

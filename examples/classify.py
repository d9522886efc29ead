"""Classify unseen newsgroup posts by their inferred vectors and by their mean word vectors, and plot the training loss.

Needs scikit-learn, pandas and matplotlib. The posts are from the 20 Newsgroups collection, and ship with gensim.
"""

import io
import pickle
import zlib
from pathlib import Path

import pandas
from gensim.models.doc2vec import TaggedDocument
from gensim.test.utils import datapath
from gensim.utils import simple_preprocess
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import train_test_split
from sklearn.utils import Bunch

from gensim_torchwild import Doc2Vec, Word2Vec


class OldScikitLearn(pickle.Unpickler):
    def find_class(self, module, name):
        return Bunch if name == "Bunch" else super().find_class(module, name)


packed = Path(datapath("mini_newsgroup")).read_bytes()
posts = OldScikitLearn(io.BytesIO(zlib.decompress(packed)), encoding="latin1").load()
texts = [simple_preprocess(post.partition("\n\n")[2]) for post in posts["data"]]  # the headers name the group
known, unseen, known_groups, unseen_groups = train_test_split(texts, posts["target"], random_state=0)

documents = [TaggedDocument(words, [n]) for n, words in enumerate(known)]
model = Doc2Vec(documents, dm=0, vector_size=50, min_count=2, epochs=40, compute_loss=True)

classifier = LogisticRegression().fit(model.infer_vectors(known), known_groups)
print(f"{classifier.score(model.infer_vectors(unseen), unseen_groups):.0%} of {len(unseen)} unseen posts are right")

words = Word2Vec(known, sg=1, vector_size=50, min_count=2, epochs=20).wv
classifier = LogisticRegression().fit(words.get_mean_vectors(known, post_normalize=True), known_groups)
score = classifier.score(words.get_mean_vectors(unseen, post_normalize=True), unseen_groups)
print(f"{score:.0%} are right by the mean of their words")

pandas.DataFrame(model.history).plot(x="epoch", y="loss").figure.savefig("loss.png")
print("wrote loss.png")

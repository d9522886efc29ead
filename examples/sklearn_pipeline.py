"""Doc2Vec as a step of a scikit-learn pipeline, so that each fold trains on its own texts alone."""

import numpy as np
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import cross_val_score
from sklearn.pipeline import make_pipeline

from gensim_torchwild import Corpus, Doc2Vec


class DocumentVectors(TransformerMixin, BaseEstimator):
    def __init__(self, vector_size=32, epochs=20):
        self.vector_size, self.epochs = vector_size, epochs

    def fit(self, texts, labels=None):
        documents = Corpus(texts, tags=np.arange(len(texts)))
        self.model_ = Doc2Vec(documents, dm=0, vector_size=self.vector_size, epochs=self.epochs, workers=-1)
        return self

    def transform(self, texts):
        return self.model_.infer_vectors(texts)


random = np.random.default_rng(0)
labels = random.integers(3, size=900)
texts = [[f"word{n}" for n in 40 * label + random.integers(400, size=60)] for label in labels]
scores = cross_val_score(make_pipeline(DocumentVectors(), LogisticRegression()), texts, labels, cv=3)
print(f"accuracy: {scores.mean():.1%}, and {np.bincount(labels).max() / len(labels):.1%} for the commonest label")

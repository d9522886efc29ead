"""A scikit-learn grid search, whose models train in joblib's worker processes."""

import logging

from articles import passages
from gensim.models.doc2vec import Doc2Vec, TaggedDocument
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline


class Vectors(TransformerMixin, BaseEstimator):
    def __init__(self, size=20):
        self.size = size

    def fit(self, texts, labels=None):
        logging.basicConfig(level=logging.INFO)
        documents = [TaggedDocument(words, [n]) for n, words in enumerate(texts)]
        self.model_ = Doc2Vec(documents, dm=0, vector_size=self.size, min_count=2, epochs=20)
        return self

    def transform(self, texts):
        return [self.model_.infer_vector(words) for words in texts]


pipeline = make_pipeline(Vectors(), LogisticRegression(max_iter=500))
print(GridSearchCV(pipeline, {"vectors__size": [20, 50]}, cv=2, n_jobs=2, refit=False).fit(*passages()).best_score_)

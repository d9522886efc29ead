"""top2vec in its doc2vec mode: do its topics find the articles?"""

from articles import passages
from sklearn.metrics import normalized_mutual_info_score
from top2vec import Top2Vec

texts, labels = passages()
model = Top2Vec(
    [" ".join(text) for text in texts], embedding_model="doc2vec", min_count=3, speed="deep-learn", workers=2
)
model.save("topics")
print(normalized_mutual_info_score(labels, Top2Vec.load("topics").doc_top))

"""Answering queries, for unknown words too, from a model that Facebook's fastText wrote."""

from gensim.test.utils import datapath

from gensim_torchwild import load_facebook_vectors

# The table of n-grams stays in the file, so all the processes of a server share one copy of it.
vectors = load_facebook_vectors(datapath("lee_fasttext_new.bin"), mmap="r")

queries = ["government", "governments", "Palestinianism"]
for query, words, scores in zip(queries, *vectors.most_similar_batch(queries, topn=3), strict=True):
    print(f"{query}:", *(f"{word} ({score:.2f})" for word, score in zip(words, scores, strict=True)))

import sys

from gensim.test.utils import datapath

from gensim_torchwild import load_facebook_vectors

vectors = load_facebook_vectors(datapath("lee_fasttext_new.bin"), mmap="r")
print(vectors.most_similar_batch(["the", "unheardof"])[0].shape, "torch" in sys.modules)

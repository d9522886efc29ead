import gensim
from helpers import Counted, lee

gensim.models.Word2Vec(corpus := Counted(lee()), epochs=3)
print(corpus.passes)

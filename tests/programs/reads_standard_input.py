from gensim.models.word2vec import LineSentence
from helpers import ALWAYS, Hook, lee, make

model = make("cbow", LineSentence("/dev/stdin"), workers=2, backend=ALWAYS, callbacks=[Hook()])
print(model.history[1]["raw_words"] == sum(map(len, lee())))

import gensim

import gensim_torchwild

gensim.models.Word2Vec._log_train_end = lambda self, x: 0
gensim_torchwild.patch()

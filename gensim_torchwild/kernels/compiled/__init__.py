"""The compiled kernel: stochastic gradient descent for word2vec, doc2vec and fastText. `steps.py` has the formula."""

"""Saving and loading, in gensim's, word2vec's and Facebook's formats. Private."""

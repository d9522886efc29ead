"""Putting gensim's own classes on the engine. Private."""

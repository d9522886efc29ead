import logging
import sys

from gensim.models import Word2Vec
from gensim.test.utils import common_texts

logging.basicConfig(level=logging.INFO)
print(Word2Vec(common_texts, min_count=1, workers=7).workers, *sys.argv[1:])

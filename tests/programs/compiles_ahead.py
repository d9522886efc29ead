"""Train once, and say whether this process compiled the kernel itself, and what came of it."""

import zlib

from helpers import lee, make

from gensim_torchwild.kernels.compiled import loops

model = make("cbow", lee(30))
print(loops.WORDS._compiled.overloads.popitem()[1].metadata is not None, zlib.crc32(model.wv.vectors))

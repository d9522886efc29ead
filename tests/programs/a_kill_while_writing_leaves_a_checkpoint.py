from helpers import lee, make, tagged

import gensim_torchwild

make(
    "dm",
    tagged(lee(40)),
    vector_size=8000,
    min_count=1,
    epochs=50,
    sample=1e-6,
    callbacks=[gensim_torchwild.Checkpoint("model")],
)

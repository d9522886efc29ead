import threading

from gensim.test.utils import datapath
from helpers import ALWAYS, Hook, lee, make


def job():
    threading.main_thread().join()
    for backend in ("torchwild", ALWAYS):
        model = make("dm", corpus_file=datapath("lee_background.cor"), workers=2, backend=backend, callbacks=[Hook()])
        print(model.infer_vectors(lee()).any())


threading.Thread(target=job).start()

import shutil
import sys

from helpers import ALWAYS, built, lee, train

for executable in ("/no/such/python", shutil.which("false")):
    sys.executable = executable
    model = built("cbow", lee(), workers=2, epochs=500, backend=ALWAYS)
    assert train(model, lee())[1] == model.corpus_total_words

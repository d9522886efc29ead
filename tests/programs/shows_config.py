import sys
import tempfile

from helpers import trains_in_workers

import gensim_torchwild

tempfile.tempdir = sys.argv[1]
trains_in_workers()
gensim_torchwild.show_config()
print(gensim_torchwild.__file__)

"""Run `--compile`, and list the compiled functions that it left out."""

import gc
import sys

from gensim_torchwild.__main__ import _main
from gensim_torchwild.native.jit import Entry

sys.argv[1:] = ["--compile"]
_main()
on_first_use = {"_draw_negatives", "_count"}  # for the torch kernel, and for several machines
print(
    [
        each.function
        for each in gc.get_objects()
        if type(each) in (Entry, *Entry.__subclasses__())
        and not each.loaded
        and each.function.__name__ not in on_first_use
    ]
)

"""A handler that forks and saves, as if its signal came at each call that `threaded_map` makes."""

import os
import sys

from gensim_torchwild.system.threads import away_from_signals, threaded_map

saved = []


def handler(frame, event, argument):
    if event == "call":
        away_from_signals(lambda: saved.append(frame.f_code.co_name))
        os.waitpid(os.fork() or os._exit(0), 0)


sys.setprofile(handler)
found = list(threaded_map(abs, range(-5, 0), 2))
sys.setprofile(None)
assert found == [5, 4, 3, 2, 1] and "start" in saved

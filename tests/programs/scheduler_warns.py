"""A scheduler signals every process of the job, from the moment that the workers start."""

import signal
import threading

import psutil
from helpers import trains_in_workers, workers_of


def warn_all():
    while not done.wait(0.02):
        for process in [psutil.Process(), *workers_of()]:
            for number in (signal.SIGUSR1, signal.SIGTERM):
                process.send_signal(number)


heard, done = set(), threading.Event()
for number in (signal.SIGUSR1, signal.SIGTERM):
    signal.signal(number, lambda number, frame: heard.add(number))
threading.Thread(target=warn_all).start()
try:
    trains_in_workers()
finally:
    done.set()
assert heard == {signal.SIGUSR1, signal.SIGTERM}

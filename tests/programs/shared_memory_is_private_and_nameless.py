import os

from helpers import ALWAYS, Hook, assert_same, lee, make, tagged, trains_in_workers, workers_of

found = []


def look(model):
    for name in os.listdir("/proc/self/fd"):
        path = f"/proc/self/fd/{name}"
        if os.path.exists(path) and "memfd:" in os.readlink(path):
            found.append((os.stat(path).st_mode & 0o777, os.stat(path).st_nlink))
    assert workers_of() and not any(worker.net_connections("inet") for worker in workers_of())


model = make("dm", tagged(lee(30)), backend=ALWAYS, callbacks=[Hook(on_epoch_end=look)])
assert set(found) == {(0o600, 0)}, found
assert_same(model, make("dm", tagged(lee(30))))
trains_in_workers()

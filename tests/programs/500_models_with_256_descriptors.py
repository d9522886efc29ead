import resource
from pathlib import Path

import psutil
from helpers import ALWAYS, lee, make, tagged, workers_of

resource.setrlimit(resource.RLIMIT_NOFILE, (256, 256))
models = [make("dm", tagged(lee(2)), workers=2, epochs=1, backend=ALWAYS) for _ in range(500)]
assert len(workers_of()) == 2
for process in (psutil.Process(), *workers_of()):
    assert process.num_fds() < 20 and "memfd:" not in Path(f"/proc/{process.pid}/maps").read_text()

import multiprocessing
import sys

from helpers import trains_in_workers

if __name__ == "__main__":
    with multiprocessing.get_context(sys.argv[1]).Pool(2) as pool:
        assert len(pool.map(trains_in_workers, [1, 2])) == 2

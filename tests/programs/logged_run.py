import logging
import sys

from helpers import ALWAYS, lee, make, tagged

logging.basicConfig(level=logging.INFO)
assert make("dbow", tagged(lee()), workers=2, backend=ALWAYS, vector_size=int(sys.argv[1]), epochs=3).syn1neg.any()
print("numba's compiler was", "imported" if "numba.np.linalg" in sys.modules else "not imported")

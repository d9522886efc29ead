import sys

from helpers import ALWAYS, lee, make, tagged

sys.frozen = True
assert make("dbow", tagged(lee()), workers=2, backend=ALWAYS).syn1neg.any() and "torch" not in sys.modules

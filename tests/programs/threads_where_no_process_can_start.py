import sys

from helpers import ALWAYS, assert_same, lee, make, tagged

sys.executable = sys.argv[1]
assert_same(make("dm", tagged(lee(30)), backend=ALWAYS), make("dm", tagged(lee(30))))

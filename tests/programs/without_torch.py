import sys

from helpers import ALWAYS, lee, make, tagged


class Broken:
    def find_spec(self, name, *_):
        if name == "torch":
            raise OSError("libtorch.so is damaged")


if sys.argv[1] == "missing":
    sys.modules["torch"] = None
else:
    sys.meta_path.insert(0, Broken())
model = make("dbow", tagged(lee()), workers=2, backend=ALWAYS)
assert model.syn1neg.any() and model.infer_vectors(lee()).any()

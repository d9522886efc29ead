from helpers import lee, make, tagged

model = make("dm", tagged(lee(40)))
print(model.dv.vectors.tobytes().hex(), model.infer_vector(lee()[50]).tobytes().hex())

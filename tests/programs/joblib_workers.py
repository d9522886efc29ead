import joblib
from helpers import trains_in_workers

assert len(joblib.Parallel(2)(joblib.delayed(trains_in_workers)(seed) for seed in (1, 2))) == 2

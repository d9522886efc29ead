"""From a call of `train()` or `infer_vectors()` to the engine, and back."""

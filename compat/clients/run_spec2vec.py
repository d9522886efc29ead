"""spec2vec on made-up spectra: those of one family draw their peaks from one set."""

import numpy as np
from articles import neighbours_agree
from matchms import Spectrum
from spec2vec import SpectrumDocument, calc_vector
from spec2vec.model_building import train_new_word2vec_model

random, labels = np.random.default_rng(0), np.arange(600) % 20
families = random.integers(500, 3000, (20, 100)) / 10
documents = []
for label in labels:
    peaks = np.unique(np.r_[random.choice(families[label], 20), random.integers(500, 3000, 8) / 10])
    spectrum = Spectrum(peaks, np.ones(len(peaks)), {"precursor_mz": 400.0})
    documents.append(SpectrumDocument(spectrum, n_decimals=1))
model = train_new_word2vec_model(documents, iterations=[15, 30], filename="spectra.model", workers=2)
print(neighbours_agree([calc_vector(model, document) for document in documents], labels))

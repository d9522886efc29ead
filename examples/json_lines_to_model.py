"""From a folder of JSON Lines files to a model, with the files parsed and tokenised on all cores.

Run it as `json_lines_to_model.py FOLDER`, where each line has an "id" and a "text". Without a folder it makes one, from
the news articles that ship with gensim.
"""

import json
import sys
from pathlib import Path

from gensim.models.doc2vec import TaggedDocument
from gensim.parsing.preprocessing import preprocess_string
from gensim.test.utils import datapath

from gensim_torchwild import Corpus, Doc2Vec


def made_up_folder():
    folder = Path("articles")
    folder.mkdir(exist_ok=True)
    articles = Path(datapath("lee_background.cor")).read_text(encoding="utf-8").splitlines()
    lines = [json.dumps({"id": f"article {number}", "text": text}) + "\n" for number, text in enumerate(articles)]
    for first in range(0, len(lines), 50):
        (folder / f"{first:03}.jsonl").write_text("".join(lines[first : first + 50]), encoding="utf-8")
    return folder


def read(path):
    with open(path, encoding="utf-8-sig") as lines:
        for record in map(json.loads, filter(str.strip, lines)):
            yield TaggedDocument(preprocess_string(record["text"]), [str(record["id"])])


folder = Path(sys.argv[1]) if sys.argv[1:] else made_up_folder()
corpus = Corpus.from_parts(sorted(folder.glob("*.jsonl")), read)
model = Doc2Vec(corpus, dm=0, epochs=40, workers=-1)
model.save("documents.model")

(first,) = corpus[0].tags
print(corpus)
print(f"most like {first}:", ", ".join(tag for tag, _ in model.dv.most_similar(first, topn=3)))

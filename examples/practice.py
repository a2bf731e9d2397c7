"""Makes the files that docs/tutorial.md works on, and is its three engines: python examples/practice.py FOLDER

The text is the sample's. The target is the pseudo-language `qps`, which is English with accents. An engine translates
only the words that it knows, so a specialist really does better on its own domain.
"""

import json
import random
import re
import shutil
import sys
from collections import Counter
from functools import cache
from pathlib import Path
from xml.sax.saxutils import escape

HERE = Path(__file__).resolve()
ACCENTS = str.maketrans("aeiouycnszAEIOU", "áéíóúýçñšžÁÉÍÓÚ")
WORD = re.compile(r"[^\W\d]+")
IN_MEMORY = 100  # lines of each domain; the others are held out


@cache
def vocabulary(engine):
    return set(json.loads(HERE.with_name(".vocabularies.json").read_text(encoding="utf-8"))[engine])


def translator(engine):
    def word(found):
        return found[0].translate(ACCENTS) if found[0].lower() in vocabulary(engine) else found[0]

    return lambda texts, source_lang, target_lang: [WORD.sub(word, text) for text in texts]


general, government, manuals = map(translator, ("general", "government", "manuals"))


def write(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text, encoding="utf-8")


def tmx(lines):
    unit = '<tu><tuv xml:lang="en"><seg>{}</seg></tuv><tuv xml:lang="qps"><seg>{}</seg></tuv></tu>\n'
    units = "".join(unit.format(escape(line), escape(line.translate(ACCENTS))) for line in lines)
    return f'<?xml version="1.0"?>\n<tmx version="1.4"><header srclang="en"/><body>\n{units}</body></tmx>\n'


def prepare(folder):
    paths = sorted(HERE.parents[1].glob("profiles/*.train.en"))
    sample = {path.name.partition(".")[0]: path.read_text(encoding="utf-8").splitlines() for path in paths}
    words = {name: Counter(WORD.findall(" ".join(lines).lower())) for name, lines in sample.items()}
    common = [word for word, count in sum(words.values(), Counter()).items() if count > 3]
    known = {name: [*common, *own] for name, own in words.items()}
    known["general"] = known.pop("news")  # News has no memory, so that the report finds a domain that is lacking.
    write(folder / "memories/.vocabularies.json", json.dumps(known))
    shutil.copyfile(HERE, folder / "memories/practice.py")
    for name in ("government", "manuals"):
        write(folder / f"memories/{name}/memory.tmx", tmx(sample[name][:IN_MEMORY]))

    held_out, chance = {name: lines[IN_MEMORY:] for name, lines in sample.items()}, random.Random(0)
    write(folder / "held-out.tmx", tmx(line for lines in held_out.values() for line in lines))
    write(folder / "guide.md", "# Service\n\n" + "".join(f"- {line}\n" for line in held_out["manuals"][:6]))
    documents = (
        {"id": number, "source_lang": "en", "target_lang": "qps", "tenant": chance.choice(["acme", "globex"])}
        | {"text": " ".join(chance.sample(chance.choice(list(held_out.values())), 4))}
        for number in range(300)
    )
    write(folder / "traffic.jsonl", "".join(json.dumps(document) + "\n" for document in documents))


if __name__ == "__main__":
    if len(sys.argv) != 2 or Path(sys.argv[1]).exists():
        sys.exit("usage: python examples/practice.py NEW_FOLDER")
    prepare(Path(sys.argv[1]))

"""Three model-written sentence pairs in every format of translation memory."""

import csv
import io
import json
from xml.sax.saxutils import escape

ENGLISH = ["Press Stop now", '"Oil", he said; <1 l & more', "Café"]
GERMAN = ["Jetzt Stopp drücken", "Öl", "Kaffee"]
PAIRS = list(zip(ENGLISH, GERMAN, strict=True))


def tmx(units, head=""):
    return f'{head}<tmx version="1.4"><header srclang="*all*"/><body>\n{units}</body></tmx>'


def tuv(language, segment):
    return f'<tuv xml:lang="{language}"><note>no</note><seg>{segment}</seg></tuv>'


def xliff(units, languages='source-language="en" target-language="de"'):
    namespaces = 'xmlns="urn:oasis:names:tc:xliff:document:1.2" xmlns:mq="MQXliff"'
    return f'<xliff version="1.2" {namespaces}><file {languages}><body>{units}</body></file></xliff>'


def po(entries, *headers):
    lines = "".join(f'"{header}\\n"\n' for header in ("Content-Type: text/plain; charset=UTF-8", *headers))
    return f'msgid ""\nmsgstr ""\n{lines}\n{entries}'


def table(separator, header=("id", "EN-us", "de"), above=""):
    text = io.StringIO()
    csv.writer(text, delimiter=separator).writerows(
        [header, *((n, *pair) for n, pair in enumerate(PAIRS)), ("", "", "")]
    )
    return above + text.getvalue()


def sides(wrap):
    return "".join(wrap.format(f"<source>{escape(en)}</source><target>{de}</target>") for en, de in PAIRS)


FILES = {
    "a.TMX": tmx(
        "".join(f"<tu>{tuv('DE', de)}{tuv('en_US', escape(en))}</tu>\n" for en, de in PAIRS),
        '<!DOCTYPE tmx SYSTEM "tmx14.dtd">',
    ),
    "a.xlf": '<xliff version="1.2"><file source-language="en" target-language="de-DE"><body>'
    + sides("<trans-unit>{}</trans-unit>")
    + "</body></file></xliff>",
    "a.xliff": '<xliff xmlns="urn:oasis:names:tc:xliff:document:2.0" srcLang="en" trgLang="de"><file><group><unit>'
    + sides("<segment>{}</segment>")
    + "</unit></group></file></xliff>",
    "a.po": 'msgid ""\nmsgstr "Language: de\\n"\n'
    + "".join(f'\nmsgid {json.dumps(en, ensure_ascii=False)}\nmsgstr "{de}"\n' for en, de in PAIRS),
    "a.csv": table(","),
    "semicolons.csv": table(";", ("Key", "English (en)", "text_de"), "Export of 2 May\r\n\r\n"),
    "spreadsheet.tsv": table("\t"),
    "raw.tsv": "en\tde\n" + "".join(f"{en}\t{de}\n" for en, de in PAIRS),
    "a.jsonl": "".join(json.dumps({"translation": {"en": en, "de": de}}) + "\n\n" for en, de in PAIRS),
}

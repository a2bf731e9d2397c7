"""The commands that work on corpora alone: compare and cluster."""

import csv
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from mt_router.cli.common import Json, language, note, print_json, print_table, progress, say, whole_numbers
from mt_router.config.settings import MOST_DOMAINS
from mt_router.errors import ConfigError

if TYPE_CHECKING:
    from mt_router.analysis.compare import Comparison, Matrix

_LISTS = {
    "most_divergent": "Words that add most to JS",
    "shared": "Shared words",
    "only_a": "Unique to A",
    "only_b": "Unique to B",
}


class Order(StrEnum):
    """How the lists of words are sorted."""

    FREQUENCY = "frequency"
    ALPHABET = "alphabet"


def _print_pair(found: Comparison) -> None:
    from mt_router.analysis.tables import number

    print_table("Corpora", ["", "Name", "Tokens", "Types"], [("A", *found["a"].values()), ("B", *found["b"].values())])
    measures = {
        "Jensen-Shannon (JS)": found["js"],
        "Smoothed KL, A from B": found["kl"],
        "Skew (0.99)": found["skew"],
        "Rényi (0.99, smoothed)": found["renyi"],
        "Cosine similarity": found["cosine"],
        "Variational": found["variational"],
        "Euclidean": found["euclidean"],
        "Bhattacharyya": found["bhattacharyya"],
    }
    print_table("Divergence", ["Measure", "Value"], [(name, number(value, ".4f")) for name, value in measures.items()])
    for key, title in _LISTS.items():
        rows = [(one["word"], one["a"], one["b"], f"{one['js']:.5f}") for one in found["words"][key]]
        print_table(
            title + (f" ({found['types'][key]} types)" if key in found["types"] else ""),
            ["Word", "In A", "In B", "JS"],
            rows,
        )


def _print_matrix(names: list[str], matrix: Matrix) -> None:
    from mt_router.analysis.tables import number

    title = f"Mean JS: {matrix['row_size']:,} tokens of each row against {matrix['column_size']:,} of each column"
    print_table(title, ["", *names], [[name, *map(number, row)] for name, row in zip(names, matrix["js"], strict=True)])


def _write_csv(path: Path, names: list[str], matrices: list[Matrix]) -> None:
    # A spreadsheet must never take a name for a formula.
    cells = [f"'{name}" if name.lstrip().startswith(("=", "+", "-", "@")) else name for name in names]
    with open(path, "w", encoding="utf-8", newline="") as file:
        writer = csv.writer(file)
        writer.writerow(["row_tokens", "column_tokens", "corpus", *cells])
        for matrix in matrices:
            for name, row in zip(cells, matrix["js"], strict=True):
                writer.writerow(
                    [
                        matrix["row_size"],
                        matrix["column_size"],
                        name,
                        *("" if js is None else f"{js:.6f}" for js in row),
                    ]
                )


def compare(
    corpora: Annotated[list[str], typer.Argument(help="Two or more files, folders or quoted globs.")],
    lang: Annotated[str, typer.Option(help="The language to read.")],
    drop_punctuation: Annotated[bool, typer.Option("--drop-punctuation", help="Count no punctuation.")] = False,
    drop_stop_words: Annotated[bool, typer.Option("--drop-stop-words", help="Count no stop words.")] = False,
    split_clitics: Annotated[bool, typer.Option(help="Split Arabic clitics from their words.")] = True,
    sort: Annotated[Order, typer.Option(help="The order of the word lists.")] = Order.FREQUENCY,
    top: Annotated[int, typer.Option(min=0, help="Words in each list; 0 for all.")] = 15,
    sizes: Annotated[str, typer.Option(help="Subset sizes for the matrix, as in 10k,50k.")] = "",
    csv_file: Annotated[Path | None, typer.Option("--csv", help="Write the matrix as CSV.")] = None,
    heat_map: Annotated[Path | None, typer.Option(help="Draw the matrix as .png, .svg or .pdf.")] = None,
    as_json: Json = False,
) -> None:
    """Measure the divergence of two corpora, or of all pairs of more."""
    from mt_router.analysis.compare import Options, all_pairs, compare_pair, streams_of
    from mt_router.corpora.finding import find_files
    from mt_router.corpora.reading import Tally, read_texts

    if len(corpora) < 2:
        raise ConfigError("name at least two corpora")
    if heat_map and heat_map.suffix.lower() not in (".png", ".svg", ".pdf"):
        raise ConfigError("--heat-map: end the name in .png, .svg or .pdf")
    tag, short_names, texts = language(lang), [Path(corpus).name for corpus in corpora], []
    for corpus, name in zip(corpora, short_names if len(set(short_names)) == len(corpora) else corpora, strict=True):
        tally = Tally()
        texts.append((name, list(read_texts(find_files([corpus], Path(), tag, tally), tag, tally))))
        note(f"{name}: {tally}")
    streams = streams_of(texts, tag, Options(drop_punctuation, drop_stop_words, split_clitics))
    found = compare_pair(streams, top or None, sort is Order.ALPHABET) if len(corpora) == 2 else None
    matrices = all_pairs(streams, whole_numbers("--sizes", sizes)) if not found or sizes or csv_file or heat_map else []
    if csv_file:
        _write_csv(csv_file, streams.names, matrices)
    if heat_map:
        from mt_router.analysis.figures import heat_maps

        heat_maps(streams.names, matrices).savefig(heat_map)
    if as_json:
        return print_json({**(found or {}), **({"corpora": streams.names, "matrices": matrices} if matrices else {})})
    if found:
        _print_pair(found)
    for matrix in matrices:
        _print_matrix(streams.names, matrix)


def cluster(
    files: Annotated[list[Path], typer.Argument(help="SRC and TGT, one bilingual file, or SRC alone.")],
    source_lang: Annotated[str, typer.Option(help="The language of SRC.")],
    out: Annotated[Path, typer.Option(help="The folder to write.")],
    target_lang: Annotated[str | None, typer.Option(help="The language of TGT.")] = None,
    clusters: Annotated[
        int | None, typer.Option("-k", "--clusters", min=1, max=MOST_DOMAINS, help="Suggested by default.")
    ] = None,
    method: Annotated[str, typer.Option(help="likelihood, or the paper's direct, dev or test.")] = "likelihood",
    guide: Annotated[
        list[Path] | None, typer.Option(help="The dev or test set's source; again for its target.")
    ] = None,
    seed: Annotated[int, typer.Option(min=0, max=2**32 - 1, help="The same seed gives the same clusters.")] = 0,
) -> None:
    """Find domains in an unlabelled memory."""
    from mt_router.analysis.discovery import Method, discover, read_bitext, write_clusters

    if method not in list(Method):
        raise ConfigError(f"--method: use one of {', '.join(Method)}")
    if len(files) > 2 or len(guide or ()) > 2:
        raise ConfigError("name one or two files: the source, then the target")
    if (out / "router.toml").exists() and not (out / "labels.txt").exists():
        raise ConfigError(f"{out / 'router.toml'} would be overwritten; choose another --out")
    if any(file.resolve().parent == out.resolve() and file.name.startswith("cluster-") for file in files):
        raise ConfigError("the input would be overwritten; choose another --out")
    tags = language(source_lang), target_lang and language(target_lang)
    with progress() as step:
        step("reading")
        bitext = read_bitext(files, *tags)
        step("clustering")
        found = discover(bitext, clusters, Method(method), read_bitext(guide, *tags) if guide else None, seed)
        write_clusters(out, bitext, found)
    if found.agreement:
        print_table(
            "Agreement between two halves",
            ["k", "Adjusted Rand index"],
            [(k, f"{v:.2f}") for k, v in found.agreement.items()],
        )
        say(f"Suggested k = {len(found.words)}; choose another with -k.")
    rows = [(number, (found.labels == number).sum(), " ".join(words[:10])) for number, words in enumerate(found.words)]
    print_table("Clusters", ["Cluster", "Lines", "Telling words"], rows)
    say(f"\nNext: mt-router build -c {out / 'router.toml'}")

"""The plain way to every score, with KenLM, SciPy and NumPy. The compiled path is held to it."""

import unicodedata
from collections import Counter
from itertools import product

import kenlm
import numpy as np
import regex
from scipy.spatial.distance import jensenshannon

_GOLDEN = 0x9E3779B97F4A7C15
_FORMAT = regex.compile(r"[\p{Cf}\p{Default_Ignorable_Code_Point}\ufdd0\ufdd1]")
_DECORATION = regex.compile(r"[\u0610-\u061a\u0640\u064b-\u065f\u0670\u06d6-\u06ed]")
_UNSPACED = r"[[\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}ー]&&[\p{L}\p{M}\p{Nl}]]"
_LEADING, _TRAILING = "[เแโใไເແໂໃໄ]", rf"[[\p{{M}}ะาๅະາ]&&{_UNSPACED}&&[\u0e00-\u17ff]]"
_CLUSTER = rf"{_UNSPACED}(?:{_TRAILING}|(?<={_LEADING}){_UNSPACED})*"
_SPACE = r"[\p{Z}\p{Cc}\p{Cs}\ufdd2]"
_TOKEN = regex.compile(rf"(?V1)[[\p{{L}}\p{{M}}\p{{N}}_]--{_UNSPACED}]+|{_CLUSTER}|[^{_SPACE}]")
_APOSTROPHE = regex.compile(rf"(?V1)ʼ|(?<=[^{_SPACE}])[’‘‛]|[’‘‛](?=[^{_SPACE}])")
_HYPHEN = regex.compile(rf"(?V1)(?<=[^{_SPACE}])‐|‐(?=[^{_SPACE}])")
_VARIANTS = str.maketrans("ıİςأإآٱىة٠١٢٣٤٥٦٧٨٩۰۱۲۳۴۵۶۷۸۹", "iiσاااايه01234567890123456789")
_DEFINITE = regex.compile(r"(و|ف(?=ال))?+(?:(ال)|(ل)ل|([بك])ال)(.{3,})")
_INDEFINITE = regex.compile(r"(و(?=.{3}))?+(.{3,}?(?=(?:هما|ها|هم|هن|كم|نا)$)|.+)(.*)")


def _clitics(word):
    if not "\u0621" <= word[0] <= "\u064a":
        return [word]
    if match := _DEFINITE.fullmatch(word):
        return [f"{part}+" for part in (match[1], match[3] or match[4], "ال") if part] + [match[5]]
    conjunction, stem, pronoun = _INDEFINITE.fullmatch(word).groups()
    return [token for token in (conjunction and "و+", stem, pronoun and f"+{pronoun}") if token]


def plain_tokens(sentence):
    text = _DECORATION.sub("", unicodedata.normalize("NFKC", _FORMAT.sub("", sentence.replace("´", "'")))).translate(
        _VARIANTS
    )
    text = _HYPHEN.sub("-", _APOSTROPHE.sub("'", text))
    return [token for word in _TOKEN.findall("".join(map(str.lower, text))) for token in _clitics(word)]


def load_models(folder, components):
    config = kenlm.Config()
    config.show_progress, config.arpa_complain = False, kenlm.ARPALoadComplain.NONE
    return [kenlm.Model(str(folder / f"{name}.arpa"), config) for name in components]


def token_probabilities(models, tokens):
    line = " ".join(tokens)
    return 10 ** np.array([[score for score, _, _ in model.full_scores(line)] for model in models]).T


def js(counts, profile, profile_size):
    """Over the document's words, with the rest of the profile in one more cell."""
    shared = [profile.get(word, 0) for word in counts]
    return np.nan_to_num(jensenshannon([*counts.values(), 0], [*shared, profile_size - sum(shared)], base=2)) ** 2


def profile_of(lines):
    return Counter(token for line in {" ".join(line.split()) for line in lines} for token in plain_tokens(line))


def em(probabilities, rounds=100, step=1e-4):
    weights = np.full(probabilities.shape[1], 1 / probabilities.shape[1])
    for _ in range(rounds):
        before, weights = weights, weights * (probabilities / (probabilities @ weights)[:, None]).mean(axis=0)
        if abs(weights - before).max() < step:
            break
    return weights


def likelihood_gap(probabilities, weights):
    """An upper bound, in nats a token, on how far `weights` are from the optimum."""
    return np.log((probabilities / (probabilities @ weights)[:, None]).mean(axis=0).max())


def gram_buckets(word, buckets):
    """The hashed 2- to 5-grams of the word's first 40 characters, with a space at each edge."""
    padded, found = f" {word[:40]} ", []
    for gram in (padded[first : first + n] for n in range(2, 6) for first in range(len(padded) - n + 1)):
        state = 0x2545F4914F6CDD1D
        for character in gram:
            state = (state ^ ord(character)) * _GOLDEN % 2**64
            state ^= state >> 32
        found.append((state * _GOLDEN % 2**64 >> 32) * buckets >> 32)
    return found


def posteriors(probabilities, change):
    """`[sentence, domain]` under a Markov chain of domains, by summing over every path."""
    sentences, domains = probabilities.shape
    moves, sums = (1 - change) * np.eye(domains) + change / domains, np.zeros(probabilities.shape)
    for path in map(list, product(range(domains), repeat=sentences)):
        sums[range(sentences), path] += probabilities[range(sentences), path].prod() * moves[path[:-1], path[1:]].prod()
    return sums

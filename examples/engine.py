"""An engine behind the router: python examples/engine.py -c profiles/router.toml manuals

It reads one engine's topic and prints a JSON line per document. `translate` is the part to replace:
here it only offers the source backwards and forwards, and lets the target mixture choose.
"""

import argparse
import json
import signal
from functools import cache

from mt_router import RouterError, load_settings
from mt_router.engine import Delivery, EngineClient, TargetMixture


def translate(sentence: str) -> list[tuple[str, float]]:
    """Hypotheses with length-normalised log scores, best first."""
    return [(sentence, -0.5), (" ".join(reversed(sentence.split())) + " ", -0.5)]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("engine")
    parser.add_argument("-c", "--config", default="router.toml")
    parser.add_argument("--count", type=int, help="stop after this many decisions")
    arguments = parser.parse_args()
    settings, done = load_settings(arguments.config), 0
    engine = settings.engines[arguments.engine]
    # EngineClient reads with read_committed. Any other client must be set to, or it sees aborted decisions.
    client = EngineClient(engine.topic, engine.consumer_group or f"{engine.topic}-engine", settings.kafka)

    @cache
    def mixture_for(language: str) -> TargetMixture | None:
        try:
            return TargetMixture(settings.bundle, language)
        except RouterError:
            return None  # The bundle has no models for this target.

    def work(delivery: Delivery) -> None:
        nonlocal done
        decision, best = delivery.decision, []
        mixture, text = mixture_for(decision.get("target_lang") or "und"), decision.get("text")
        spans = [text[one["start"] : one["end"]] for one in decision["sentences"]] if text else []
        for index, sentence in enumerate(decision.get("segments") or spans or [text or ""]):
            hypotheses = translate(sentence)
            if mixture:
                hypotheses = mixture.rerank(hypotheses, mixture.weights(decision, index, "hybrid"))
            best.append(hypotheses[0][0])
        result = {"id": decision["id"], "translation": best if text is None else "".join(best)}
        print(json.dumps(result | {key: decision[key] for key in ["split_part"] if key in decision}), flush=True)
        done += 1
        if done == arguments.count:
            client.stop()

    for stop in (signal.SIGINT, signal.SIGTERM):
        signal.signal(stop, lambda *_: client.stop())
    client.run(work)


if __name__ == "__main__":
    main()

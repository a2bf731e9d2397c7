"""Loads a model from safetensors files alone, with no code or pickle of its own."""

import json
from pathlib import Path
from typing import Any

import torch
from transformers import AutoConfig, AutoModelForSeq2SeqLM
from transformers.utils import SAFE_WEIGHTS_INDEX_NAME, SAFE_WEIGHTS_NAME, cached_file, logging

from mt_router.errors import ConfigError
from mt_router.text.subwords import ModelSource


def device_named(name: str, table: str) -> torch.device:
    """Return a device that this machine has. Raises `ConfigError`."""
    present = torch.accelerator.current_accelerator(check_available=True)
    try:
        device = (present or torch.device("cpu")) if name == "auto" else torch.device(name)
    except RuntimeError:
        raise ConfigError(f"{table}.device: write auto, cpu, or a GPU such as cuda:0") from None
    is_present = present and present.type == device.type and (device.index or 0) < torch.accelerator.device_count()
    if device.type != "cpu" and not is_present:
        raise ConfigError(f"{table}.device: PyTorch finds no {name} on this machine; use auto or cpu")
    return device


def _weight_files(source: ModelSource, config: Any) -> set[str]:
    """Name the files that the library would read. A configuration or an index of shards may name a pickle."""

    def found(name: str) -> Any:
        return cached_file(source.name, name, revision=source.revision, _raise_exceptions_for_missing_entries=False)

    name = getattr(config, "transformers_weights", None)
    name = name or (SAFE_WEIGHTS_NAME if found(SAFE_WEIGHTS_NAME) else SAFE_WEIGHTS_INDEX_NAME)
    if not name.endswith(".json"):
        return {name}
    return set(json.loads(Path(index).read_bytes())["weight_map"].values()) if (index := found(name)) else set()


def load_model(source: ModelSource, device: torch.device, precision: str) -> Any:
    """Load a model that is ready to decode."""
    logging.set_verbosity_error()  # Its lines would come between our JSON logs.
    logging.disable_progress_bar()
    options: dict[str, Any] = {"revision": source.revision, "trust_remote_code": False}
    config = AutoConfig.from_pretrained(source.name, **options)
    if not config.is_encoder_decoder:
        raise ValueError(f"a {config.model_type} model is not sequence-to-sequence; serve it for kind = 'openai'")
    files = _weight_files(source, config)
    if not (files and all(name.endswith(".safetensors") for name in files)):
        raise OSError("its weights are not in safetensors files, and pickles are never loaded; convert it")
    options |= {"use_safetensors": True, "attn_implementation": None}  # A configuration may name a kernel on the hub.
    model, report = AutoModelForSeq2SeqLM.from_pretrained(
        source.name, dtype=getattr(torch, precision), output_loading_info=True, **options
    )
    if report["missing_keys"]:  # The library would fill them with random numbers.
        raise OSError(f"its files lack {len(report['missing_keys'])} weight(s), such as {min(report['missing_keys'])}")
    return model.to(device).eval()

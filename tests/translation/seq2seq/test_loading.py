"""What the connector loads and what it refuses."""

import json
import subprocess
import sys

import pytest
import torch
from safetensors.torch import load_file, save_file

from helpers.models import T5, TINY, project_with, save_tiny_model, t5_tokenizer
from mt_router import load_settings
from mt_router.errors import ConfigError
from mt_router.routing.eligibility import eligible_engines
from mt_router.translation.connectors import connect


@pytest.fixture
def model(tmp_path):
    return save_tiny_model(tmp_path / "model")


def connected(model, /, **changes):
    config = project_with(model.parent, {}, {"kind": "transformers", "model": "model"} | changes)
    return connect(load_settings(config), "general")


def edit(path, **fields):
    path.write_text(json.dumps(json.loads(path.read_text()) | fields))


def test_a_folder_is_found_beside_the_settings_in_one_file_or_in_shards(model, tmp_path):
    assert connected(model).losses.lacks("≥")
    sharded = save_tiny_model(tmp_path / "other/model", max_shard_size="5kB")
    assert not (sharded / "model.safetensors").exists()
    assert not connected(sharded).losses.lacks("a")


@pytest.mark.parametrize("way", ["alone", "as a shard", "by the configuration"])
def test_a_pickle_is_never_opened(model, monkeypatch, way):
    weights, name = load_file(model / "model.safetensors"), "pytorch_model.bin"
    if way == "by the configuration":
        edit(model / "config.json", transformers_weights=(name := "adapter_model.bin"))
    else:
        (model / "model.safetensors").unlink()
    if way == "as a shard":
        index = {"metadata": {}, "weight_map": dict.fromkeys(weights, name)}
        (model / "model.safetensors.index.json").write_text(json.dumps(index))
    torch.save(weights, model / name)
    monkeypatch.setattr(torch, "load", lambda *_, **__: pytest.fail("a pickle was opened"))
    with pytest.raises(ConfigError, match=r"engines.general.connector.model: .* pickles are never loaded"):
        connected(model)


def test_a_models_own_code_is_never_run(model):
    code = f"open({str(model / 'ran')!r}, 'w')"
    (model / "own.py").write_text(code)
    (model / "custom_generate").mkdir()
    (model / "custom_generate/generate.py").write_text(code)
    edit(model / "config.json", auto_map={"AutoConfig": "own.Config", "AutoModelForSeq2SeqLM": "own.Model"})
    edit(model / "config.json", attn_implementation="someone/kernel")
    edit(model / "tokenizer_config.json", auto_map={"AutoTokenizer": ["own.Tokenizer", None]})
    connected(model)
    edit(model / "config.json", model_type="own")
    with pytest.raises(ConfigError, match="custom code"):
        connected(model, precision="bfloat16")
    assert not (model / "ran").exists()


def test_missing_weights_are_not_made_up(model):
    weights = load_file(model / "model.safetensors")
    save_file({name: own for name, own in weights.items() if "decoder.block" not in name}, model / "model.safetensors")
    with pytest.raises(ConfigError, match=r"its files lack \d+ weight"):
        connected(model)


def test_a_missing_tokeniser_is_not_made_up(model):
    for path in model.glob("tokenizer*"):
        path.unlink()
    with pytest.raises(ConfigError, match="no tokeniser files"):
        connected(model)


def test_a_model_of_another_kind_is_named(model):
    (model / "config.json").write_text(json.dumps({"model_type": "gpt2", "n_head": TINY["num_heads"]}))
    with pytest.raises(ConfigError, match="a gpt2 model is not sequence-to-sequence"):
        connected(model)


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"model": "./nowhere"}, r"connector.model: there is no folder .*nowhere"),
        ({"device": "cuda:99"}, "connector.device: PyTorch finds no cuda:99"),
        ({"device": "graphics"}, "connector.device: write auto, cpu"),
        ({"url": "http://127.0.0.1"}, "takes no url"),
        ({"mixture": "on"}, "connector.mixture: .*'off'.*'hybrid'"),
        ({"strength": 0.3}, "strength has no effect"),
    ],
)
def test_a_mistake_in_the_settings_is_named(model, changes, message):
    with pytest.raises(ConfigError, match=message):
        connected(model, **changes)


def test_t5_is_not_run_without_its_prefix(model):
    t5_tokenizer()
    with pytest.raises(ConfigError, match=f'prefix = "{T5["prefix"]}"'):
        connected(model, model=T5["model"])


def test_a_prefix_sets_the_engines_target(tmp_path):
    assert load_settings(project_with(tmp_path, {}, T5)).engines["general"].target_langs == ["de"]
    assert load_settings(project_with(tmp_path, {}, T5, 'target_langs = "de-AT"')).engines["general"].target_langs == [
        "de-AT"
    ]
    with pytest.raises(ConfigError, match=r"target_langs has fr, but connector\.prefix asks for de"):
        load_settings(project_with(tmp_path, {}, T5, 'target_langs = ["de", "fr"]'))


def test_a_prefix_keeps_other_sources_for_another_engine(tmp_path):
    other = '[engines.other]\ntopic = "other"\nfallback = true\n'
    (config := project_with(tmp_path, {}, T5)).write_text(config.read_text() + other)
    engines = load_settings(config).engines
    found = [eligible_engines(engines, source, "de", None) for source in ("en-GB", None, "fr")]
    assert found == [["general", "other"], ["general", "other"], ["other"]]


def without(modules, *arguments):
    code = f"import sys; sys.modules.update(dict.fromkeys({modules})); import mt_router.engine"
    command = [sys.executable, "-c", f"{code}; from mt_router.cli.app import main; main()", *map(str, arguments)]
    return subprocess.run(command, input='{"id": 1, "text": "Close the valve."}', capture_output=True, text=True)


def test_only_decoding_needs_pytorch(own_tiny):
    assert json.loads(without(["torch", "transformers"], "route", "-c", own_tiny).stdout)["engine"] == "general"
    done = without(["torch", "transformers"], "translate", "-c", own_tiny)
    assert (done.returncode, done.stderr.count("\n")) == (2, 1)
    assert "install mt-router[transformers]" in done.stderr

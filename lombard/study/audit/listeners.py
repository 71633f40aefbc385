"""Any recogniser as one kind of function: lombard's own, a Hugging Face model, or a user's."""

import importlib.util
import re
import sys
import traceback
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from importlib.abc import Loader
from pathlib import Path
from typing import Any, NamedTuple, cast

import numpy as np
import torch
from torch import Tensor

from lombard.errors import InputError
from lombard.training.recogniser import Recogniser
from lombard.training.saving import load_recogniser

# One float32 waveform, which may pass ±1, and its sampling rate.
Transcriber = Callable[[np.ndarray, int], str]

_USERS_MODULE = "audited_recogniser"
_RATE = 16000
_BATCH = 8
# Whisper may repeat itself without end in noise; nobody speaks faster than this.
_TOKENS_A_SECOND, _SPARE_TOKENS, _MOST_TOKENS = 10, 10, 400
_WHISPER_SECONDS = 30


class Listener(NamedTuple):
    name: str
    sampling_rate: int
    hear: Callable[[Sequence[Tensor]], list[str]]
    note: str = ""
    source: str = ""  # Tells apart those of one name, when an audit is resumed.


def open_listener(
    recogniser: str | Path | Recogniser | Transcriber, language: str = "en", device: str = "cpu"
) -> Listener:
    """A string is a recogniser's folder, `module:function`, `file.py:function` or `owner/model`."""
    if isinstance(recogniser, Recogniser):
        return _own(recogniser, "recogniser")
    if callable(recogniser):
        listener = _function(recogniser, getattr(recogniser, "__name__", "function"))
        return listener._replace(source=getattr(recogniser, "__module__", ""))
    name, path = str(recogniser), Path(recogniser).expanduser()
    source = str(path.resolve())
    if path.suffix == ".py":
        raise InputError(f"Name the function in {name} too, as in {name}:hear.")
    if (path / "config.json").is_file():
        return _hugging_face(str(path), language, device)._replace(source=source)
    if not path.exists() and (named := re.fullmatch(r"(.+):(\w+)", name)):
        return _function(_import(*named.groups()), named[2])._replace(source=source)
    if re.fullmatch(r"\w[\w.-]*/[\w.-]+", name) and not path.parent.exists():
        return _hugging_face(name, language, device)
    return _own(load_recogniser(path, device), path.resolve().name)._replace(source=source)


def _own(recogniser: Recogniser, name: str) -> Listener:
    if recogniser.streams.modality.sees:
        raise InputError(f"{name} reads lips, and an audit has only sound. Choose an audio model.")

    def hear(waveforms: Sequence[Tensor]) -> list[str]:
        return [" ".join(r.words) for r in recogniser.recognise(recogniser.frames_of(waveforms))]

    note = "Nothing checks that the recogniser was not trained on this speech."
    note += " It was trained on synthetic speech." * recogniser.synthetic
    return Listener(name, recogniser.streams.front_end.sampling_rate, hear, note)


@contextmanager
def _users_code(name: str) -> Iterator[None]:
    try:
        yield
    except (Exception, SystemExit) as error:
        last = traceback.extract_tb(error.__traceback__)[-1]
        ours = last.filename == __file__ or last.filename.startswith("<frozen")
        place = "" if ours else f" in {last.filename}, line {last.lineno}"
        remedy = "Check its name, or install it" if isinstance(error, ImportError) else "Correct it"
        raise InputError(
            f"{name} raised {type(error).__name__}{place}: {error}. {remedy}."
        ) from error


def _import(module: str, function: str) -> Transcriber:
    is_file = module.endswith(".py")
    sys.path.insert(0, str(Path(module).parent.resolve() if is_file else Path.cwd()))
    with _users_code(f"Importing {module}"):
        if is_file and (spec := importlib.util.spec_from_file_location(_USERS_MODULE, module)):
            loaded = sys.modules[spec.name] = importlib.util.module_from_spec(spec)
            cast(Loader, spec.loader).exec_module(loaded)
        else:
            loaded = importlib.import_module(module)
    if not callable(found := getattr(loaded, function, None)):
        raise InputError(f"{module} has no function `{function}`. Check its name.")
    return found


def _function(transcribe: Transcriber, name: str) -> Listener:
    def hear(waveforms: Sequence[Tensor]) -> list[str]:
        with _users_code(f"`{name}(waveform, rate)`"):
            texts = [transcribe(each.cpu().numpy(), _RATE) for each in waveforms]
        if odd := [text for text in texts if not isinstance(text, str)]:
            raise InputError(f"`{name}` returned {odd[0]!r:.60}. Return the words as one string.")
        return [text.encode(errors="replace").decode() for text in texts]

    return Listener(name, _RATE, hear)


def _hugging_face(name: str, language: str, device: str) -> Listener:
    try:
        import transformers
    except ImportError as error:
        raise InputError(
            f"`{name}` would be a Hugging Face model, which needs an extra. In lombard's folder, "
            "run `pip install '.[audit]'`."
        ) from error
    transformers.logging.set_verbosity_error()
    try:
        pipeline: Any = transformers.pipeline(
            "automatic-speech-recognition",
            name,
            device=device,
            dtype=torch.float32,
            trust_remote_code=False,
        )
    except (OSError, ValueError) as error:
        raise InputError(
            f"Cannot load the speech recogniser `{name}`: {str(error).splitlines()[0]} "
            "Check its name."
        ) from error
    rate = pipeline.feature_extractor.sampling_rate
    settings = pipeline.model.generation_config if pipeline.model.can_generate() else None
    whisper = pipeline.model.config.model_type == "whisper"

    def hear(waveforms: Sequence[Tensor]) -> list[str]:
        seconds, options = max(map(len, waveforms)) / rate, dict[str, Any]()
        if settings is not None:
            most = min(round(_TOKENS_A_SECOND * seconds) + _SPARE_TOKENS, _MOST_TOKENS)
            options["generate_kwargs"] = {"max_new_tokens": most, "num_beams": 1}
            if getattr(settings, "is_multilingual", False):
                options["generate_kwargs"] |= {"language": language[:2], "task": "transcribe"}
        if whisper and seconds > _WHISPER_SECONDS:
            raise InputError(
                f"Whisper hears {_WHISPER_SECONDS} s at a time. Divide longer utterances."
            )
        # Only Whisper pads every input alike; another model's words would depend on its batch.
        sounds = [each.cpu().numpy() for each in waveforms]
        return [
            each["text"]
            for each in pipeline(sounds, batch_size=_BATCH if whisper else 1, **options)
        ]

    return Listener(name, rate, hear, "Its search is greedy." * (settings is not None))

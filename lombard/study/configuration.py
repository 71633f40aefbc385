"""From Hydra's configuration to typed settings, with a remedy for each way to get it wrong."""

import difflib
import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from importlib import resources
from pathlib import Path
from typing import Any, cast

from hydra import compose, initialize_config_module
from hydra.core.config_store import ConfigStore
from hydra.errors import HydraException, MissingConfigException, OverrideParseException
from omegaconf import DictConfig, OmegaConf
from omegaconf.errors import ConfigAttributeError, ConfigKeyError, OmegaConfBaseException
from yaml import YAMLError

from lombard.errors import InputError
from lombard.files import DEFAULT_ENCODING, read_text
from lombard.report.wording import flat_settings
from lombard.study.conditions import Condition
from lombard.study.settings import Settings

CONFIG_MODULE, CONFIG_NAME = "lombard.configs", "train"
_SHAPES = (
    "A condition is written as `office: {rooms: {source: office.wav}}` or `dry: {}`, a system as "
    "`dry: [dry, office]`, and a name such as 10 or no in quotes."
)


def _schema() -> DictConfig:
    schema = OmegaConf.structured(Settings)
    # OmegaConf makes the nodes of frozen dataclasses read-only.
    for node in (schema.front_end, schema.front_end.ratemap, schema.front_end.mfcc, schema.lips):
        OmegaConf.set_readonly(node, False)
    return schema


ConfigStore.instance().store(name="settings", node=_schema())


def load_settings(overrides: Sequence[str]) -> Settings:
    """The settings that `python train.py` would use with these arguments."""
    with plain_errors(), initialize_config_module(CONFIG_MODULE, version_base="1.3"):
        return typed_settings(compose(CONFIG_NAME, [*map(quoted, overrides)]), overrides)


def quoted(override: str) -> str:
    """Hydra takes letters beyond ASCII only in quotes."""
    name, _, value = override.partition("=")
    plain = value.isascii() or set(value) & set("'\"[]{},")
    return override if plain else f"{name}='{value}'"


def refuse_shadowed_files(folder: Path) -> None:
    """Hydra would pass over a user's file that has the name of one of ours."""
    ours = Path(str(resources.files(CONFIG_MODULE)))
    for file in folder.glob("*/*.yaml"):
        if (twin := ours / file.relative_to(folder)).exists() and not twin.samefile(file):
            raise InputError(f"{file} has the name of one of lombard's own files. Rename it.")


def typed_settings(config: DictConfig, overrides: Sequence[str]) -> Settings:
    """Checked afresh against the schema, because Hydra's `+name=` adds a key that is not in it."""
    if any(re.match(r"\+*corpus\.name=", each) for each in overrides):
        # It would read that corpus, but keep the sizes of another.
        raise InputError("Choose a corpus with corpus=NAME, and not with corpus.name=NAME.")
    with plain_errors():
        given = OmegaConf.to_container(config, resolve=True, enum_to_str=True)
        return cast(Settings, OmegaConf.to_object(OmegaConf.merge(_schema(), given or {})))


@dataclass
class _ConditionFile:
    conditions: dict[str, Condition] = field(default_factory=dict)


def load_conditions(path: Path, encoding: str = DEFAULT_ENCODING) -> dict[str, Condition]:
    """A YAML file of conditions by name, written as an experiment's are."""
    try:
        written = OmegaConf.create(read_text(path, encoding))
        typed = OmegaConf.merge(OmegaConf.structured(_ConditionFile), {"conditions": written})
        conditions = cast(_ConditionFile, OmegaConf.to_object(typed)).conditions
    except (OmegaConfBaseException, YAMLError, TypeError, AssertionError) as error:
        fault = " ".join(str(error).partition("full_key")[0].split())
        raise InputError(f"Cannot read {path} as conditions: {fault}. Correct it.") from error
    if not conditions:
        raise InputError(f"{path} holds no condition. Write one, such as `far: {{rooms: {{}}}}`.")
    return conditions


@contextmanager
def plain_errors() -> Iterator[None]:
    """Turn what Hydra and OmegaConf raise for a user's mistake into an `InputError`."""
    try:
        yield
    except (HydraException, OmegaConfBaseException) as error:
        raise InputError(_explain(error)) from error
    except (YAMLError, UnicodeDecodeError) as error:
        raise InputError(
            f"Cannot read a file of settings: {' '.join(str(error).split())}. Correct it, and save "
            "it as UTF-8."
        ) from error
    except ValueError as error:
        if not str(error).startswith("Config group override"):
            raise
        raise InputError("A group, such as `corpus`, takes a name. `--help` lists them.") from error


def _explain(error: Exception) -> str:
    first_line = str(error).partition("\n")[0].rstrip(".")
    if isinstance(error, OverrideParseException):
        return (
            f"Cannot read the argument {error.override!r} ({first_line}). Write name=value, and "
            "quote a value with signs or accents twice: \"corpus.root='My data (2)'\"."
        )
    if isinstance(error, MissingConfigException) and error.options:
        return f"There is no `{error.missing_cfg_file}`. Choose from: {', '.join(error.options)}."
    if "Could not override 'experiment'" in first_line:
        return "An experiment is chosen with a plus sign, as in +experiment=lombard_matched."
    cause: Any = error.__cause__ if isinstance(error, HydraException) and error.__cause__ else error
    overridden = re.search(r"Could not override '([^']+)'", first_line)
    if overridden or isinstance(cause, ConfigKeyError | ConfigAttributeError):
        name = overridden[1] if overridden else cause.full_key
        known = list(flat_settings(cast(dict, OmegaConf.to_container(_schema()))))
        by_end = [each for each in known if each.endswith(f".{name}")]
        close = by_end or difflib.get_close_matches(name, known, n=3)
        advice = f"Did you mean {' or '.join(close)}?" if close else "`--help` lists the settings."
        return f"There is no setting `{name}`. {advice}"
    if isinstance(cause, OmegaConfBaseException):
        fault = str(cause).partition("\n")[0].rstrip(".")
        return (
            f"`{cause.full_key or first_line}` cannot take that value: {fault}. A list goes in "
            "brackets, as in snrs=[0], and `--help` shows every default."
        )
    if found := re.match(r"In '(.+)': .*\n(.*)\n *full_key: (.*)", str(error)):
        file, fault, key = found.groups()
        if key == "experiment.experiment" or key.removeprefix("experiment.") in _schema():
            return (
                f"{file}.yaml must begin with the line `# @package _global_`. Add it, and save the "
                "file as UTF-8 with no byte-order mark."
            )
        return f"In {file}.yaml, `{key}` is wrong: {fault.rstrip('.')}. {_SHAPES}"
    return f"{error}"

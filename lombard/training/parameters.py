"""Each kind of system as named tensors, and back."""

from collections.abc import Mapping
from dataclasses import asdict, fields
from typing import Any

import torch
from torch import Tensor

from lombard.features.splicing import Projection
from lombard.models.discrete.codebooks import Codebooks
from lombard.models.discrete.system import DiscreteHmm, DiscreteSystem
from lombard.models.fusion import FusedSystem
from lombard.models.gmm.mixtures import Mixtures
from lombard.models.gmm.system import GmmSystem, Hmm
from lombard.models.gmm.tree import Tree
from lombard.models.neural.encoder import Encoder, Shape
from lombard.models.neural.system import NetworkHmm, NeuralSystem
from lombard.training.recogniser import AcousticModel

_MIXTURE_FIELDS = ("weights", "means", "variances", "sizes")
_CODEBOOK_FIELDS = ("scales", "codewords", "streams")
_TREE_FIELDS = ("sides", "sets", "yes", "roots")
_NETWORK = "network."


def tensors_of(system: AcousticModel) -> dict[str, Tensor]:
    if isinstance(system, FusedSystem):
        return {
            **tensors_of(system.audio),
            **_fields("lips", system.lip_mixtures, _MIXTURE_FIELDS),
            "lips.projection": system.lip_projection.matrix,
            "audio_weight": torch.tensor([system.audio_weight], dtype=torch.float64),
        }
    tree, transitions, _ = system.hmm
    named = {"transitions": transitions, **_fields("tree", tree, _TREE_FIELDS)}
    named["pause_chance"] = torch.tensor([system.pause_chance], dtype=torch.float64)
    named["tree.speech_states"] = torch.tensor([tree.speech_states])
    if isinstance(system, NeuralSystem):
        named |= {f"shape.{n}": torch.tensor([v]) for n, v in asdict(system.encoder.shape).items()}
        return named | system.encoder.state_dict(prefix=_NETWORK) | {"outputs": system.hmm.outputs}
    named["projection"] = system.projection.matrix
    if isinstance(system, DiscreteSystem):
        named["tables"] = system.hmm.tables
        return named | _fields("codebooks", system.codebooks, _CODEBOOK_FIELDS)
    if system.first_pass is not None:
        named |= _fields("first_pass", system.first_pass, _MIXTURE_FIELDS)
    return named | _fields("mixtures", system.hmm.mixtures, _MIXTURE_FIELDS)


def system_of(tensors: Mapping[str, Tensor], phones: tuple[str, ...]) -> AcousticModel:
    def part(prefix: str, names: tuple[str, ...]) -> list[Any]:
        return [tensors[f"{prefix}.{name}"] for name in names]

    sides, sets, yes, roots = part("tree", _TREE_FIELDS)
    tree = Tree(sides, sets, yes, roots, int(tensors["tree.speech_states"]))
    transitions, pause_chance = tensors["transitions"], float(tensors["pause_chance"])
    if "outputs" in tensors:
        network = NetworkHmm(tree, transitions, tensors["outputs"])
        return NeuralSystem(phones, network, _encoder(tensors), pause_chance)
    start = phones, Projection(tensors["projection"])
    audio: GmmSystem | DiscreteSystem
    if "tables" in tensors:
        discrete = DiscreteHmm(tree, transitions, tensors["tables"])
        codebooks = Codebooks(*part("codebooks", _CODEBOOK_FIELDS))
        audio = DiscreteSystem(*start, discrete, codebooks, pause_chance)
    else:
        hmm = Hmm(tree, transitions, Mixtures(*part("mixtures", _MIXTURE_FIELDS)))
        two_passes = "first_pass.sizes" in tensors
        first_pass = Mixtures(*part("first_pass", _MIXTURE_FIELDS)) if two_passes else None
        audio = GmmSystem(*start, hmm, first_pass, pause_chance)
    if "audio_weight" not in tensors:
        return audio
    lips = Projection(tensors["lips.projection"]), Mixtures(*part("lips", _MIXTURE_FIELDS))
    return FusedSystem(audio, *lips, float(tensors["audio_weight"]))


def _fields(prefix: str, holder: object, names: tuple[str, ...]) -> dict[str, Tensor]:
    return {f"{prefix}.{name}": getattr(holder, name) for name in names}


def _encoder(tensors: Mapping[str, Tensor]) -> Encoder:
    shape = Shape(*(int(tensors[f"shape.{each.name}"]) for each in fields(Shape)))
    with torch.device("meta"):
        encoder = Encoder(shape)
    own = {n.removeprefix(_NETWORK): t for n, t in tensors.items() if n.startswith(_NETWORK)}
    encoder.load_state_dict(own, assign=True)
    return encoder.eval()

"""Where a network's training step goes: `python -m benchmarks.network_step [cuda]`.

The speech is synthetic, in synthetic rooms and noise. The target holds on a GPU only.
"""

import sys
import tempfile
from pathlib import Path

import torch

from benchmarks.measure import measure, measure_on_gpu
from lombard.acoustics.levels import Level
from lombard.acoustics.noise import SpeechShapedNoise
from lombard.acoustics.room.synthesis import office_responses
from lombard.acoustics.rooms import Rooms
from lombard.acoustics.scene import Scene
from lombard.corpora.demo.corpus import prepare_demo
from lombard.corpora.measure import measure_corpus
from lombard.corpora.mouths import Mouths
from lombard.features.streams import Streams
from lombard.language.grid import GRID_LEXICON
from lombard.models.vocabulary import Vocabulary
from lombard.training.network.batches import Batches, Lesson
from lombard.training.network.recipe import prepare_module
from lombard.training.options import ModelKind, ModelOptions

MOST_SHARE = 1 / 3


def main(device: torch.device) -> int:
    options, streams = ModelOptions(ModelKind.neural), Streams()
    rooms, noise = Rooms(office_responses(16000), 16000), SpeechShapedNoise(torch.ones(65), 16000)
    with tempfile.TemporaryDirectory() as folder:
        cuts = list(measure_corpus(prepare_demo(Path(folder), 4, 6), 16000).cuts)
        lessons = [Lesson(Scene(Level.normalised, rooms, noise, -6.0), cuts, [])]
        data = Batches(lessons, streams, Mouths(), options.network.batch_seconds, 0, 1e9)
        fullest = max(data.plan(0), key=lambda planned: len(planned[1]))
        batch = data.transfer_batch_to_device(data.load(*fullest), device, 0)
    module = prepare_module(lessons, Vocabulary.of(GRID_LEXICON), streams, options)[0].to(device)
    optimiser, inputs = module.configure_optimizers(), module.inputs(batch)
    scores = module(inputs).detach().requires_grad_()

    def step() -> None:
        own = module.augment(module.inputs(batch))
        module.losses(batch, module(own), own.frames).values.sum().backward()
        optimiser.step()
        optimiser.zero_grad()

    timed = measure_on_gpu if device.type == "cuda" else measure
    hearing = timed(lambda: module.inputs(batch)).seconds
    loss = timed(
        lambda: module.losses(batch, scores, inputs.frames).values.sum().backward()
    ).seconds
    whole = timed(step).seconds
    print(
        f"A step of {len(batch.utterances)} utterances takes {1000 * whole:.1f} ms on {device}: "
        f"{hearing / whole:.0%} for scene and features, and {loss / whole:.0%} for the loss."
    )
    return int(device.type == "cuda" and hearing + loss > MOST_SHARE * whole)


if __name__ == "__main__":
    raise SystemExit(main(torch.device(*sys.argv[1:] or ["cpu"])))

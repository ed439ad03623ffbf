"""What differs between training the tracker and training the editor."""

from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

from torch import nn

from humanik_ros.body.tracker.model import BodyModel
from humanik_ros.body.tracker.weights import load_model, save_model
from humanik_ros.editing.model import EditorModel, load_editor, save_editor
from humanik_ros.learning.corpus import Corpus
from humanik_ros.learning.edits import editor_loss
from humanik_ros.learning.losses import tracker_loss
from humanik_ros.learning.training import Loss


class TrainingTask(NamedTuple):
    """How to make, load, save and train a model, and the batch that suits each kind of device."""

    new: Callable[[], nn.Module]
    load: Callable[[Path], nn.Module]
    save: Callable[[Any, Path], None]
    loss: Callable[[Any, Corpus, int], Loss]
    batches: dict[str, int]


_TRACKER_BATCHES, _EDITOR_BATCHES = {"cpu": 4096, "cuda": 32768}, {"cpu": 64, "cuda": 2048}
TASKS = {
    "tracker": TrainingTask(BodyModel, load_model, save_model, tracker_loss, _TRACKER_BATCHES),
    "editor": TrainingTask(EditorModel, load_editor, save_editor, editor_loss, _EDITOR_BATCHES),
}

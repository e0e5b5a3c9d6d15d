"""The `thresholds` section of `medic.yaml`, which the metric rules use."""

from medic.model.section import Section
from medic.model.thresholds.notebooks import NotebookThresholds
from medic.model.thresholds.savings import SavingsThresholds
from medic.model.thresholds.serving import ServingThresholds
from medic.model.thresholds.training import TrainingThresholds


class Thresholds(Section):
    serving: ServingThresholds = ServingThresholds()
    training: TrainingThresholds = TrainingThresholds()
    notebooks: NotebookThresholds = NotebookThresholds()
    savings: SavingsThresholds = SavingsThresholds()

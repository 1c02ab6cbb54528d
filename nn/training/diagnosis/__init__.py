"""Why a run went as it did.

inspection   after a run, measures the `baselines` and looks for `faults`
evidence     those findings, and the run's curves
verdicts     what the evidence shows, and what to do about it
"""

from nn.training.diagnosis.evidence import Findings
from nn.training.diagnosis.inspection import inspect_point, inspect_run
from nn.training.diagnosis.verdicts import Diagnosis, diagnose

__all__ = ["Diagnosis", "Findings", "diagnose", "inspect_point", "inspect_run"]

from .errors import InputError as InputError
from .errors import NodeSimError as NodeSimError
from .nodes.mirror.word import choose as choose
from .nodes.update_rule import EdgeTrial as EdgeTrial
from .nodes.update_rule import UpdateRule as UpdateRule
from .result import Result as Result
from .result import load_result as load_result
from .results.solved import save_solution as save_solution
from .running import run as run
from .running import solve as solve
from .scenario import Scenario as Scenario
from .scenario import load as load
from .studies.optimize import Optimization as Optimization
from .studies.optimize import optimize as optimize
from .studies.sweep import sweep as sweep
from .studies.sweep_result import Sweep as Sweep
from .studies.verify import verify as verify

__version__: str

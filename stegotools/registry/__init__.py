"""Every method, by name. Help, man pages, completions and contract tests follow from here.

Nothing is imported until a method is used, so listing names costs no time. Indexing a table gives
only what is built in, which is all that a stream or a model may ask for. `Table.find` also imports
a user's function, so it takes names from the command line or from a program alone.
"""

from .attacks import ATTACKS, DEFAULT_FALSE_ALARM, default_attacks
from .costs import (
    COST_MODELS,
    COSTS,
    CRITERIA,
    DEFAULT_COSTS,
    DESIGNED_MODELS,
    MESSAGE_COSTS,
    NEURAL_MODELS,
    SEARCHES,
    SIDE_INFORMED,
)
from .entries import Attack, Cost, Features, Measure, Method, Scheme, Table, declare
from .features import DEFAULT_FEATURES, FEATURES
from .learners import BACKBONE, DEFAULT_BACKBONE, DEFAULT_LEARNER, LEARNERS, NETWORKS
from .measures import DEFAULT_MEASURE, MEASURES
from .schemes import DRAWN_EMBEDDINGS, EMBEDDINGS, RANKING_COSTS, SCHEMES

__all__ = [
    "ATTACKS",
    "BACKBONE",
    "COSTS",
    "COST_MODELS",
    "CRITERIA",
    "DEFAULT_BACKBONE",
    "DEFAULT_COSTS",
    "DEFAULT_FALSE_ALARM",
    "DEFAULT_FEATURES",
    "DEFAULT_LEARNER",
    "DEFAULT_MEASURE",
    "DESIGNED_MODELS",
    "DRAWN_EMBEDDINGS",
    "EMBEDDINGS",
    "FEATURES",
    "LEARNERS",
    "MEASURES",
    "MESSAGE_COSTS",
    "NETWORKS",
    "NEURAL_MODELS",
    "RANKING_COSTS",
    "SCHEMES",
    "SEARCHES",
    "SIDE_INFORMED",
    "Attack",
    "Cost",
    "Features",
    "Measure",
    "Method",
    "Scheme",
    "Table",
    "declare",
    "default_attacks",
]

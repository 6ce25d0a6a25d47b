from . import errors as errors
from .errors import LexistackError as LexistackError, UnknownWordError as UnknownWordError
from .store import WordStore as WordStore
from .text import TextRules as TextRules
from .vectors import Neighbor as Neighbor, Vectors as Vectors
from .wordgraph import WordGraph as WordGraph

from .evaluation.comparing import evaluate_spaces as evaluate_spaces
from .jobs.blocking import block as block
from .jobs.merging import merge as merge
from .jobs.removal import remove_model as remove_model, remove_source as remove_source
from .jobs.training import stack as stack, train as train
from .registry import register_method as register_method

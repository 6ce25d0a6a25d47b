from .report import render_report as render_report
from .runner import run_experiment as run_experiment

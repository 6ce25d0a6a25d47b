from .check_job import check as check
from .repair_job import repair as repair
from .report import Problem as Problem, Report as Report

from .backup_job import backup as backup
from .restore_job import restore as restore

from .backups import backup as backup, restore as restore
from .enhancement.enhance_job import enhance as enhance, undo_enhancement as undo_enhancement
from .integrity import check as check, repair as repair
from .jobs.dictionary_loading import ingest_dictionary as ingest_dictionary
from .jobs.graph_loading import ingest_graph as ingest_graph
from .jobs.loading import ingest_corpus as ingest_corpus
from .jobs.settings import configure as configure, init as init
from .jobs.vector_import import ingest_vectors as ingest_vectors
from .jobs.version_jobs import (
    keep_version as keep_version,
    remove_space as remove_space,
    rollback as rollback,
)
from .terms.phrase_detection import detect_phrases as detect_phrases

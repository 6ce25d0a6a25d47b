"""The list of commands. `lexistack --help` prints it without importing any of them."""

# For each section, command name: (module in `lexistack.cli`, summary).
SECTIONS = {
    "Start here": {
        "demo": ("demo", "See it all work, on real text, in a store of its own."),
        "stack": ("stack", "Load text, and train or update the vectors."),
        "neighbors": ("lookups", "List the words nearest to a word."),
        "explore": ("explore", "Browse the store in a web page."),
        "info": ("lookups", "Describe the store, or one source."),
    },
    "Ask": {
        "explain": ("evidence", "Show why two words lie where they do."),
        "compare": ("evidence", "List the words that two sources use differently."),
        "cypher": ("lookups", "Run a Cypher query."),
    },
    "Use the vectors": {
        "export": ("export", "Write a space or a graph to a file."),
        "embed": ("embed", "Give each document of a file a vector."),
        "classify": ("classify", "Train, test and use a text classifier."),
        "synonyms": ("synonyms", "Find, review and export synonyms for a search engine."),
    },
    "Change the sources": {
        "ingest": ("sources", "Load a corpus, dictionary, graph or vectors, without training."),
        "remove": ("stack", "Take out a source, a space or a classifier."),
        "merge": ("stack", "Stack another store on this one."),
        "block": ("stack", "Ignore what dictionaries say of two words."),
        "enhance": ("enhance", "Infer links between words."),
    },
    "Train and judge spaces": {
        "train": ("train", "Fit a space in full, by any method."),
        "methods": ("train", "List the methods and their settings."),
        "evaluate": ("evaluate", "Score spaces on benchmarks, beside baselines."),
        "versions": ("versions", "List a space's versions."),
        "rollback": ("versions", "Go back to an earlier version."),
    },
    "Look after the store": {
        "init": ("settings", "Set a new store's window and text rules."),
        "config": ("settings", "Show or change the settings."),
        "check": ("maintenance", "Verify the store."),
        "backup": ("maintenance", "Save the whole store as one file."),
        "restore": ("maintenance", "Make the store what a backup holds."),
        "server": ("server", "Start, stop or describe the store's own Neo4j."),
    },
}
COMMAND_MODULES = {
    name: module for commands in SECTIONS.values() for name, (module, _) in commands.items()
}

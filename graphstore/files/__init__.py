"""File output and the snapshot format, on which `Vectors` and the exports build."""

"""The jobs that train, update, merge and remove a store's spaces."""

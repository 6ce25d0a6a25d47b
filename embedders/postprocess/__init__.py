"""The stage after a method: subwords, reduction, imputation, inflections and word selection."""

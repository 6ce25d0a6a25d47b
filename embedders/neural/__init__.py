"""The PyTorch networks of the methods `sdne` and `ggnn`. See docs/neural.md."""

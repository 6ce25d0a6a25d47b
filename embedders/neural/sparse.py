"""Differentiable products with a SciPy CSR matrix, on any device.

All use `embedding_bag`, which on a CPU is several times faster than PyTorch's sparse tensors,
especially in the backward pass. Apple's GPUs also lack CSR tensors.
"""

from functools import cached_property
from typing import Any

import numpy as np
import torch
from scipy.sparse import csr_array
from torch import Tensor
from torch.nn.functional import embedding_bag


class SparseRows:
    """A float32 CSR matrix of shape (m, n) on a device. `values` are its stored entries."""

    def __init__(self, matrix: csr_array, device: torch.device) -> None:
        self._matrix = matrix
        self.values = torch.as_tensor(matrix.data, device=device)
        self._columns = torch.as_tensor(matrix.indices, device=device)
        self._starts = torch.as_tensor(matrix.indptr.astype(matrix.indices.dtype), device=device)

    def __matmul__(self, dense: Tensor) -> Tensor:
        return _Product.apply(self, dense)

    def sample_product(self, left: Tensor, right: Tensor) -> Tensor:
        """Compute the (m, n) product `left @ right.T` at the stored entries only."""
        return _SampledProduct.apply(self, left, right)

    def repeat_per_entry(self, row_values: Tensor) -> Tensor:
        """Repeat each row's value once for each of its stored entries."""
        return row_values.repeat_interleave(self._starts.diff(), output_size=len(self.values))

    def multiply_dense(self, values: Tensor, dense: Tensor) -> Tensor:
        return embedding_bag(
            self._columns,
            # A weight that requires a gradient would select a slower kernel.
            dense.detach().contiguous(),
            self._starts,
            mode="sum",
            per_sample_weights=values,
            include_last_offset=True,
        )

    def multiply_transposed(self, values: Tensor, dense: Tensor) -> Tensor:
        order = self._transposed
        return order.multiply_dense(values.index_select(0, order.values), dense)

    @cached_property
    def _transposed(self) -> "SparseRows":
        """The transpose, whose values are the indices of its entries in `self.values`."""
        matrix = self._matrix
        entries = np.arange(matrix.nnz, dtype=matrix.indices.dtype)
        indexed = csr_array((entries, matrix.indices, matrix.indptr), shape=matrix.shape)
        return SparseRows(indexed.T.tocsr(), self.values.device)


class _Product(torch.autograd.Function):
    @staticmethod
    def forward(context: Any, rows: SparseRows, dense: Tensor) -> Tensor:
        context.rows = rows
        return rows.multiply_dense(rows.values, dense)

    @staticmethod
    def backward(context: Any, *gradients: Tensor) -> tuple[None, Tensor]:
        return None, context.rows.multiply_transposed(context.rows.values, gradients[0])


class _SampledProduct(torch.autograd.Function):
    @staticmethod
    def forward(context: Any, rows: SparseRows, left: Tensor, right: Tensor) -> Tensor:
        context.rows = rows
        context.save_for_backward(left, right)
        # The entries are the gradient of Σ left ⊙ (rows @ right) with respect to the rows' values.
        with torch.enable_grad():
            values = rows.values.detach().requires_grad_()
            return torch.autograd.grad(rows.multiply_dense(values, right), values, left)[0]

    @staticmethod
    def backward(context: Any, *gradients: Tensor) -> tuple[None, Tensor, Tensor]:
        left, right = context.saved_tensors
        values, rows = gradients[0].contiguous(), context.rows
        return None, rows.multiply_dense(values, right), rows.multiply_transposed(values, left)

"""SOAP (Vyas and others, arXiv 2409.11321): Adam, in the eigenbasis of each matrix's gradients."""

from collections.abc import Iterable
from typing import Any

import torch
from torch import Tensor

_MOMENTUM = 0.9  # Adam's first beta
_SMOOTHING = 0.99  # and its second
_STEPS_PER_BASIS = 10  # also the length of the warm-up, in which each step finds a new basis
_LONGEST_SIDE = 512  # a longer side of a matrix keeps its basis, as finding one would be too slow


class Soap(torch.optim.Optimizer):
    """A vector, such as a bias, is not rotated, and so gets plain Adam."""

    def __init__(self, parameters: Iterable[Tensor], lr: float) -> None:
        super().__init__(parameters, {"lr": lr})

    @torch.no_grad()
    def step(self, closure: Any = None) -> Any:
        for group in self.param_groups:
            for weights in group["params"]:
                if weights.grad is not None:
                    gradient = weights.grad.flatten(1) if weights.ndim > 2 else weights.grad
                    direction = _direction(gradient, self.state[weights])
                    weights.sub_(direction.view_as(weights), alpha=group["lr"])


def _direction(gradient: Tensor, state: dict[str, Tensor]) -> Tensor:
    if not state:
        state["step"] = torch.zeros(())
        state["mean"], state["square"] = gradient.new_zeros(2, *gradient.shape).unbind()
    step = int(state["step"].add_(1))
    left = _basis(gradient, 0, step, state)
    right = _basis(gradient, 1, step, state)
    mean = _rotated(state["mean"].lerp_(gradient, 1 - _MOMENTUM), left, right)
    square = state["square"].lerp_(_rotated(gradient, left, right).square(), 1 - _SMOOTHING)
    direction = mean / (square / (1 - _SMOOTHING**step)).sqrt_().add_(1e-8)
    direction *= min(step / _STEPS_PER_BASIS, 1) / (1 - _MOMENTUM**step)
    return _rotated(direction, _transposed(left), _transposed(right))


def _transposed(basis: Tensor | None) -> Tensor | None:
    return None if basis is None else basis.T


def _rotated(matrix: Tensor, left: Tensor | None, right: Tensor | None) -> Tensor:
    matrix = matrix if left is None else left.T @ matrix
    return matrix if right is None else matrix @ right


def _basis(gradient: Tensor, side: int, step: int, state: dict[str, Tensor]) -> Tensor | None:
    """The eigenvectors of the running covariance of the rows (side 0) or the columns (side 1)."""
    if gradient.ndim < 2 or gradient.shape[side] > _LONGEST_SIDE:
        return None
    rows = gradient.T if side else gradient
    covariance = f"covariance{side}"
    basis = f"basis{side}"
    # The factorisations run on the CPU, since not every device has them.
    if step == 1:
        state[covariance] = rows @ rows.T
        vectors = torch.linalg.eigh(state[covariance].cpu().double().nan_to_num()).eigenvectors
        state[basis] = vectors.flip(1).to(rows)
        return state[basis]
    state[covariance].addmm_(rows, rows.T, beta=_SMOOTHING)
    if step < _STEPS_PER_BASIS or step % _STEPS_PER_BASIS == 0:  # one step of power iteration
        product = torch.addmm(state[basis], state[covariance], state[basis], beta=1e-12)
        state[basis] = torch.linalg.qr(product.cpu()).Q.to(rows).contiguous()
    return state[basis]

"""Small dense networks, run without torch.

Each input is computed alone and in a fixed order, so a score never depends on the batch around it.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from kabale_env.jit import Array, compiled, inlined, kernel
from kabale_env.jit.instructions import SUM_LANES, weighted_sum
from kabale_env.jit.threads import Work, next_slice, share_out

_CACHE_LINE = 64

Layer = tuple[Array, Array]  # weights of the shape (inputs, outputs), and biases


class Network(NamedTuple):
    table: Array  # for each layer, and each SUM_LANES of its units: the biases, then the weights
    widths: Array
    uses_tanh: bool  # between the layers; otherwise ReLU
    scratch: Array  # a layer's outputs, and the factors of the vectors that count
    terms: Array

    def for_another_thread(self) -> "Network":
        return self._replace(scratch=self.scratch.copy(), terms=self.terms.copy())


def new_network(layers: Sequence[Layer], uses_tanh: bool = False) -> Network:
    widths = [len(layers[0][0]), *(len(biases) for _, biases in layers)]
    blocks = []
    for weights, biases in layers:
        block_count = math.ceil(len(biases) / SUM_LANES)
        padded = np.zeros((1 + len(weights), block_count * SUM_LANES), np.float32)
        padded[0, : len(biases)] = biases
        padded[1:, : len(biases)] = weights
        blocks += np.hsplit(padded, block_count)
    room = max(widths) + SUM_LANES
    scratch = np.zeros((2, room), np.float32)
    terms = np.zeros(room, np.int32)
    return Network(_aligned(np.concatenate(blocks)), np.array(widths), uses_tanh, scratch, terms)


def _aligned(table: Array) -> Array:
    """A copy that starts on a cache line, so that no vector is loaded from two."""
    memory = np.empty(table.nbytes + _CACHE_LINE, np.uint8)
    start = -memory.ctypes.data % _CACHE_LINE
    copy = memory[start : start + table.nbytes].view(table.dtype).reshape(table.shape)
    copy[:] = table
    return copy


def run_network(network: Network, inputs: Array, threads: int = 1) -> Array:
    outputs = np.empty((len(inputs), network.widths[-1]), np.float32)
    copies = [network.for_another_thread() for _ in range(threads)]
    share_out(_forward_all, threads, len(inputs), inputs, outputs, own=copies)
    return outputs


@inlined
def _list_terms(inputs: Array, terms: Array, factors: Array) -> int:
    """List the bias and the inputs that are not zero, as most features and ReLU units are."""
    terms[0] = 0
    factors[0] = 1
    count = np.uint64(1)
    for index in range(len(inputs)):
        value = inputs[index]
        terms[count] = index + 1
        factors[count] = value
        count += np.uint64(value != 0)  # a branch would be mispredicted
    return int(np.int64(count))


@compiled
def forward(network: Network, terms: Array, factors: Array, outputs: Array) -> None:
    """On a sparse input: `terms` number the bias as 0 and the inputs from 1, beside `factors`."""
    units = network.scratch[0]
    start = 0
    for layer in range(1, len(network.widths)):
        width = network.widths[layer]
        for first in range(0, width, SUM_LANES):
            weighted_sum(units[first:], network.table[start:], terms, factors)
            start += 1 + network.widths[layer - 1]
        if layer == len(network.widths) - 1:
            break
        if network.uses_tanh:
            for unit in range(width):
                units[unit] = math.tanh(units[unit])
        else:
            for unit in range(width):
                units[unit] = max(units[unit], np.float32(0))
        factors = network.scratch[1]
        terms = network.terms[: _list_terms(units[:width], network.terms, factors)]
    for unit in range(len(outputs)):
        outputs[unit] = units[unit]


@kernel
def _forward_all(work: Work, inputs: Array, outputs: Array, network: Network) -> None:
    first, last = next_slice(work, 0)
    while first < last:
        for index in range(first, last):
            count = _list_terms(inputs[index], network.terms, network.scratch[1])
            forward(network, network.terms[:count], network.scratch[1], outputs[index])
        first, last = next_slice(work, last - first)

"""Small dense networks, run without torch.

Each row is computed alone and in a fixed order, so a score never depends on the batch around it.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from kabale_env.jit import Array, compiled, kernel
from kabale_env.threads import Work, next_slice, share_out

Layer = tuple[Array, Array]  # weights of the shape (inputs, outputs), and biases


class Network(NamedTuple):
    parameters: Array  # each layer's weights and then its biases, flat
    widths: Array
    uses_tanh: bool  # between the layers; otherwise ReLU
    scratch: Array


def new_network(layers: Sequence[Layer], uses_tanh: bool = False) -> Network:
    widths = [len(layers[0][0]), *(len(biases) for _, biases in layers)]
    parameters = np.concatenate([array.ravel() for layer in layers for array in layer])
    scratch = np.zeros((2, max(widths)), np.float32)
    return Network(parameters.astype(np.float32), np.array(widths), uses_tanh, scratch)


def run_network(network: Network, inputs: Array, threads: int = 1) -> Array:
    outputs = np.empty((len(inputs), network.widths[-1]), np.float32)
    copies = [network._replace(scratch=np.empty_like(network.scratch)) for _ in range(threads)]
    share_out(_forward_rows, threads, len(inputs), inputs, outputs, own=copies)
    return outputs


@compiled
def _dense(parameters: Array, inputs: Array, outputs: Array) -> None:
    width = len(outputs)
    biases = parameters[len(inputs) * width :]
    for unit in range(width):
        outputs[unit] = biases[unit]
    for index in range(len(inputs)):
        value = inputs[index]
        if value != 0:  # most features, and half of all ReLU units, are zero
            weights = parameters[index * width :]
            for unit in range(width):
                outputs[unit] += value * weights[unit]


@compiled
def forward(network: Network, inputs: Array, outputs: Array) -> None:
    start, layers = 0, len(network.widths) - 1
    for layer in range(layers - 1):
        hidden = network.scratch[layer % 2][: network.widths[layer + 1]]
        _dense(network.parameters[start:], inputs, hidden)
        start += (len(inputs) + 1) * len(hidden)
        if network.uses_tanh:
            for unit in range(len(hidden)):
                hidden[unit] = math.tanh(hidden[unit])
        else:
            for unit in range(len(hidden)):
                hidden[unit] = max(hidden[unit], np.float32(0))
        inputs = hidden
    _dense(network.parameters[start:], inputs, outputs)


@kernel
def _forward_rows(work: Work, inputs: Array, outputs: Array, network: Network) -> None:
    first, last = next_slice(work, 0)
    while first < last:
        for row in range(first, last):
            forward(network, inputs[row], outputs[row])
        first, last = next_slice(work, last - first)

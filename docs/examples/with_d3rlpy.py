"""Offline RL with d3rlpy on a Minari dataset: python with_d3rlpy.py DATASET_ID STEPS

d3rlpy pins an older Gymnasium than kabale's, so run this in an environment of its own, made by
pip install d3rlpy 'minari[hdf5]'. It needs no kabale, and saves a network that needs only torch.
"""

import sys

import d3rlpy
import minari
import numpy as np
import torch


def load(dataset_id):
    """Minari also stores the observation after an episode's last action: leave that out."""
    dataset = minari.load_dataset(dataset_id)
    episodes = list(dataset)
    return d3rlpy.dataset.MDPDataset(
        observations=np.concatenate([episode.observations[:-1] for episode in episodes]),
        actions=np.concatenate([episode.actions for episode in episodes]),
        rewards=np.concatenate([episode.rewards for episode in episodes]),
        terminals=np.concatenate([episode.terminations for episode in episodes]),
        timeouts=np.concatenate([episode.truncations for episode in episodes]),
        action_size=int(dataset.action_space.n),  # also the actions that were never played
    )


class QValues(torch.nn.Module):
    """d3rlpy's own `save_policy` gives only the best action, which may be a masked one."""

    def __init__(self, algorithm):
        super().__init__()
        self.network = algorithm.impl.q_function[0]

    def forward(self, observations):
        return self.network(observations).q_value


if __name__ == "__main__":
    dataset = load(sys.argv[1])
    steps = int(sys.argv[2])
    cql = d3rlpy.algos.DiscreteCQLConfig(learning_rate=1e-3).create()
    cql.fit(dataset, n_steps=steps, n_steps_per_epoch=steps)
    example = torch.tensor(dataset.episodes[0].observations[:1])
    torch.jit.trace(QValues(cql), example).save("q_values.pt")

"""TorchRL's PPO on Kabale, and then its official score. Needs pip install torchrl."""

import gymnasium as gym
import torch
from tensordict.nn import TensorDictModule
from torchrl.collectors import Collector
from torchrl.envs import ActionMask, GymWrapper, TransformedEnv
from torchrl.modules import MLP, MaskedCategorical, ProbabilisticActor, ValueOperator
from torchrl.objectives import ClipPPOLoss
from torchrl.objectives.value import GAE

from kabale_env.wrappers import DictObservation
from kabale_training import benchmark

# Only ActionMask makes TorchRL's env respect the mask.
options = {"stock": "direct", "prune": True, "illegal": "raise"}
game = DictObservation(gym.make("kabale_env:Kabale-v0", **options), "torchrl")
env = TransformedEnv(GymWrapper(game, categorical_action_encoding=True), ActionMask())

size = game.observation_space["observation"].shape[0]
actions = int(game.action_space.n)
network = MLP(size, actions, num_cells=[64, 64])
actor = ProbabilisticActor(
    TensorDictModule(network, ["observation"], ["logits"]),
    in_keys={"logits": "logits", "mask": "action_mask"},
    distribution_class=MaskedCategorical,
    return_log_prob=True,
)
critic = ValueOperator(MLP(size, 1, num_cells=[64, 64]), ["observation"])
advantage = GAE(gamma=0.998, lmbda=0.95, value_network=critic)
loss = ClipPPOLoss(actor, critic)
optimiser = torch.optim.Adam(loss.parameters(), 3e-4)

for batch in Collector(env, actor, frames_per_batch=500, total_frames=3000):
    for _ in range(4):
        losses = loss(advantage(batch))
        optimiser.zero_grad()
        (losses["loss_objective"] + losses["loss_critic"] + losses["loss_entropy"]).backward()
        optimiser.step()


@torch.no_grad()
def play(observation, mask):
    logits = network(torch.tensor(observation))
    return logits.masked_fill(~torch.tensor(mask), -torch.inf).argmax()


play.direct = True
print(benchmark("kabale", {"torchrl": play}, games=200))

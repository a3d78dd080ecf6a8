"""Trying a user's network before its run, so that what would fail or mislead later is refused."""

import torch
from torch import Tensor, nn

from kabale_agents.cards.user_network import UserNetwork, checked_outputs, load_state, state_of
from kabale_agents.loading.policies import Means
from kabale_agents.weights import Weights
from kabale_training.learning.ppo.algorithm import Ppo
from kabale_training.learning.ppo.networks import few_games, first_positions, network_for
from kabale_training.learning.settings import PpoSettings


def try_out(user_network: UserNetwork, settings: PpoSettings, init: Weights | None) -> None:
    """Run it, take a step of the optimizer, and load its saved state into a second copy."""
    means = Means(user_network=user_network)
    network = network_for(settings, means)
    if init:
        load_state(network, init)
    observations, masks = inputs = first_positions(settings)
    logits, values = checked_outputs(network(observations, masks), masks)
    for name, output in (("logits", logits), ("values", values)):
        if not output.requires_grad:
            raise ValueError(f"forward must compute its {name} from the module's parameters")
    (logits[masks].sum() + values.sum()).backward()
    _check_parts(network)

    one_step = settings.model_copy(update={"rollout_steps": 1})
    Ppo(network, few_games(settings), one_step, seed=0).learn(remaining=1e-3)
    copy = network_for(settings, means)
    copy.load_state_dict({name: torch.tensor(array) for name, array in state_of(network).items()})
    if not torch.allclose(_outputs(network, inputs), _outputs(copy, inputs), rtol=1e-4, atol=1e-6):
        raise ValueError(
            f"a copy that loads its state_dict gives other outputs{_unsaved(network)}: keep layers "
            "in an nn.ModuleList, and other tensors in an nn.Buffer"
        )


def _check_parts(network: nn.Module) -> None:
    for name, part in network.state_dict().items():
        if not isinstance(part, Tensor):
            raise ValueError(f"a run saves only tensors, but the extra state {name} is none")
    for name, weights in network.named_parameters():
        if weights.requires_grad and weights.dtype not in (torch.float32, torch.float64):
            raise ValueError(
                f"{name} is {weights.dtype}: only frozen weights may be half precision"
            )
        if weights.grad is not None and weights.grad.is_sparse:
            raise ValueError(f"{name} has sparse gradients, which the optimizers cannot take")


@torch.no_grad()
def _outputs(network: nn.Module, inputs: tuple[Tensor, Tensor]) -> Tensor:
    torch.manual_seed(0)  # noise that is drawn anew for each call is no state
    observations, masks = inputs
    logits, values = network(observations, masks)
    return torch.cat([logits[masks].float(), values.float()])


def _unsaved(network: nn.Module) -> str:
    """Words for the plain attributes that hold layers or tensors, if there are any."""
    of_any_module = vars(nn.Module())
    names = []
    for path, module in network.named_modules():
        for name, value in vars(module).items():
            if name not in of_any_module and _holds_weights(value):
                names.append(f"{path}.{name}".lstrip("."))
    return f", since {' and '.join(names)} cannot be saved" if names else ""


def _holds_weights(value: object) -> bool:
    if isinstance(value, dict):
        value = list(value.values())
    parts = value if isinstance(value, list | tuple) else [value]
    return any(isinstance(part, nn.Module | Tensor) for part in parts)

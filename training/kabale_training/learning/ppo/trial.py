"""Trying a user's network before its run, so that what would fail or mislead later is refused."""

import torch
from torch import Tensor, nn

from kabale_agents.cards.own import OwnNetwork, checked_outputs, load_state
from kabale_agents.weights import Weights
from kabale_env.deals.streams import NO_CHOICES
from kabale_env.games import find_game
from kabale_training.learning.learner import state_of
from kabale_training.learning.ppo.algorithm import Ppo
from kabale_training.learning.ppo.games import TrainingGames
from kabale_training.learning.ppo.networks import first_positions, network_for
from kabale_training.learning.settings import Settings


def try_out(own: OwnNetwork, settings: Settings, init: Weights | None) -> None:
    """Run it, take a step of the optimizer, and load its saved state into a second copy."""
    network, inputs = network_for(settings, own, 1), first_positions(settings)
    if init:
        load_state(network, init)
    outputs = checked_outputs(network(*inputs), inputs[1])
    for name, output in zip(("logits", "values"), outputs, strict=True):
        if not output.requires_grad:
            raise ValueError(f"forward must compute its {name} from the module's parameters")
    (outputs[0][inputs[1]].sum() + outputs[1].sum()).backward()
    _check_parts(network)

    games = TrainingGames(find_game(settings.game), settings.training_options(), 8, 0, NO_CHOICES)
    Ppo(network, games, settings.model_copy(update={"rollout_steps": 1}), 0).learn(1e-3)
    copy = network_for(settings, own, 1)
    copy.load_state_dict({name: torch.tensor(array) for name, array in state_of(network).items()})
    if not torch.allclose(_outputs(network, inputs), _outputs(copy, inputs), 1e-4, 1e-6):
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
    logits, values = network(*inputs)
    return torch.cat([logits[inputs[1]].float(), values.float()])


def _unsaved(network: nn.Module) -> str:
    """Words for the plain attributes that hold layers or tensors, if there are any."""
    names = []
    for path, module in network.named_modules():
        for name, value in vars(module).items():
            parts = value.values() if isinstance(value, dict) else value
            held = parts if isinstance(value, dict | list | tuple) else [value]
            if name not in vars(nn.Module()) and any(
                isinstance(p, nn.Module | Tensor) for p in held
            ):
                names.append(f"{path}.{name}".lstrip("."))
    return f", since {' and '.join(names)} cannot be saved" if names else ""

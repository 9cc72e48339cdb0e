"""Muon for a CPU."""

from typing import Any

import torch
from timm.optim import muon


class Float32Muon(muon.Muon):
    """timm orthogonalises in bfloat16, with no option. Most CPUs emulate that, and very slowly.

    This steps the weight matrices itself, in the same state, and leaves timm the rest.
    """

    @torch.no_grad()
    def step(self, closure: Any = None) -> Any:
        with torch.enable_grad():
            loss = closure() if closure else None
        gradients = {}
        for group in self.param_groups:
            for weight in group["params"]:
                if weight.grad is not None and muon._is_suitable_for_muon(weight):
                    self._step_matrix(weight, group)
                    gradients[weight], weight.grad = weight.grad, None  # so that timm passes it over
        super().step()  # type: ignore[no-untyped-call]
        for weight, gradient in gradients.items():
            weight.grad = gradient
        return loss

    def _step_matrix(self, weight: Any, group: dict[str, Any]) -> None:
        state, momentum, rate = self.state[weight], group["momentum"], group["lr"]
        if not state:
            state.update(use_muon=True, momentum_buffer=torch.zeros_like(weight))
        average = state["momentum_buffer"].lerp_(weight.grad, 1 - momentum)
        update = weight.grad.lerp(average, momentum) if group["nesterov"] else average.clone()
        coefficients: Any = muon._COEFFICIENTS[group["ns_coefficients"]]
        update = muon.zeropower_via_newtonschulz(
            update.flatten(1), group["ns_steps"], coefficients, group["eps"], dtype=torch.float32
        )
        scale = muon.get_lr_scale(update.shape, group["adjust_lr_fn"])
        weight.mul_(1 - rate * group["weight_decay"]).add_(update.reshape(weight.shape), alpha=-rate * scale)

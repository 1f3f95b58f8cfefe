"""Adapts torch's tensors, dtypes and devices."""

import re
from dataclasses import dataclass
from importlib import import_module
from typing import TYPE_CHECKING

import numpy as np

from grader.core.values.base import Adapter, CannotCross, Convert, Keep, Show, is_array

if TYPE_CHECKING:
    from torch import Tensor as TorchTensor

OFF_THE_CPU = "a tensor on a GPU or another device: move it with .cpu()"
_BFLOAT16_EPSILON = 2.0**-7


@dataclass(frozen=True, eq=False)
class Tensor(Adapter):
    """A tensor on the CPU. When it is a result, it is compared as the array of its entries."""

    adapts = ("torch.Tensor",)
    entries: np.ndarray
    requires_grad: bool = False
    is_bfloat16: bool = False  # numpy has no bfloat16, so the entries are then float32
    is_parameter: bool = False

    @classmethod
    def of(cls, value: "TorchTensor", convert: Convert) -> "Tensor":
        torch = import_module("torch")
        is_parameter = isinstance(value, torch.nn.Parameter)
        return cls(
            convert(cls.stripped(value)), value.requires_grad, value.dtype == torch.bfloat16, is_parameter
        )

    @classmethod
    def stripped(cls, value: "TorchTensor") -> np.ndarray:
        if value.device.type != "cpu":
            raise CannotCross(OFF_THE_CPU)
        try:
            dense = value.detach().to_dense()
            if str(dense.dtype) == "torch.bfloat16":
                dense = dense.float()
            return dense.numpy(force=True)
        except (TypeError, RuntimeError):
            raise CannotCross("a tensor of a special kind: make it an ordinary one of float32") from None

    def is_sound(self) -> bool:
        flags = self.requires_grad, self.is_bfloat16, self.is_parameter
        kinds = "fc" if self.requires_grad or self.is_bfloat16 else "biufc"
        return is_array(self.entries, kinds) and all(type(flag) is bool for flag in flags)

    def live(self) -> object:
        torch = import_module("torch")
        tensor = torch.from_numpy(self.entries.copy()).clone()  # with a storage that torch may resize
        if self.is_bfloat16:
            tensor = tensor.bfloat16()
        if self.is_parameter:
            return torch.nn.Parameter(tensor, self.requires_grad)
        return tensor.requires_grad_(self.requires_grad)

    def bare(self) -> np.ndarray:
        return self.entries

    def __array__(self, dtype: np.dtype | None = None, copy: object = None) -> np.ndarray:
        return np.array(self.entries, dtype)

    def rounding(self) -> float:
        if self.entries.dtype.kind not in "fc":
            return 0.0
        if self.is_bfloat16:
            return _BFLOAT16_EPSILON
        return float(np.finfo(self.entries.dtype).eps)

    def describe(self) -> str:
        return f"a tensor of shape {self.entries.shape}"

    def preview(self, show: Show) -> str:
        if self.requires_grad:
            return f"tensor({show(self.entries)}, requires_grad=True)"
        return f"tensor({show(self.entries)})"


@dataclass(frozen=True)
class TorchName(Adapter):
    """A dtype or a device. An argument's default is often one of these."""

    adapts = ("torch.dtype", "torch.device")
    kept_from = Keep.VALUES
    text: str

    @classmethod
    def of(cls, value: object, convert: Convert) -> "TorchName":
        return cls(str(value))

    def is_sound(self) -> bool:
        return bool(re.fullmatch(r"torch\.(bool|(u?int|b?float|complex)\d+)|[a-z]+(:\d+)?", self.text))

    def live(self) -> object:
        torch = import_module("torch")
        if "." in self.text:
            return getattr(torch, self.text.removeprefix("torch."))
        return torch.device(self.text)

    def describe(self) -> str:
        return "a dtype" if "." in self.text else "a device"

    def preview(self, show: Show) -> str:
        return self.text

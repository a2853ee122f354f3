"""PyTorch's operators for the fast build, with the signatures that the installed PyTorch declares."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

# Each is offered as a method, in place, and as a function, in whichever of those forms PyTorch has.
_NAMES = """
    abs adaptive_avg_pool1d adaptive_avg_pool2d adaptive_avg_pool3d add addmm addmv amax amin arange argmax argmin
    argsort as_strided avg_pool1d avg_pool2d avg_pool3d baddbmm batch_norm bmm cat ceil chunk clamp clamp_max
    clamp_min clone constant_pad_nd conv1d conv2d conv3d conv_transpose1d conv_transpose2d conv_transpose3d
    convolution copy cos cpu cuda cumprod cumsum detach diag div dot dropout einsum elu empty empty_like empty_strided
    erf exp expand expand_as eye fill flatten flip floor full full_like gather gelu group_norm hardsigmoid hardswish
    hardtanh index_select instance_norm layer_norm leaky_relu linear log log1p log_softmax logsumexp masked_fill
    matmul max max_pool1d max_pool2d max_pool3d maximum mean min minimum mish mm movedim mul mv narrow neg new_empty
    new_full new_ones new_zeros ones ones_like outer pad permute pow prod rand rand_like randn randn_like reciprocal
    relu repeat reshape reshape_as rms_norm roll round rsqrt scaled_dot_product_attention select selu sigmoid sign
    silu sin slice softmax softplus sort split sqrt square squeeze stack sub sum t tanh to toType topk transpose tril
    triu type_as unfold unsqueeze var view view_as where zero zeros zeros_like
"""
_WITH_OUT = ("addmm", "bmm", "matmul", "mm")  # these are also offered as `mm_out` and so on
_UNOFFERED = "kj_Unoffered"
_PLAIN = (
    "bool|int|int64_t|double|Tensor|TensorList|IntArrayRef|OptionalIntArrayRef|Scalar|ScalarType|MemoryFormat|Text|"
    f"{_UNOFFERED}|ArrayRef<{_UNOFFERED}>"
)
_PARAMETER = re.compile(
    rf"(?:const )?(?:(?:{_PLAIN}|TensorOptions|Device)|optional<(?:{_PLAIN})>)(?: ?&)? ?(\w+)(?:=.*)?"
)
_RESULT = r"Tensor(?: ?&)?|std::tuple<Tensor(?:,Tensor)+>|std::vector<Tensor>"
# A layout comes with more arguments than any other overload takes, and a TypeMeta means the same as TensorOptions.
_LEFT_OUT = re.compile(r"Layout|TypeMeta")


@dataclass(frozen=True)
class Overload:
    name: str
    is_method: bool
    result: str
    parameters: tuple[str, ...]

    @property
    def is_deleted(self) -> bool:
        """Braces fit a list of names or a generator too, so such an overload is there to make the call ambiguous."""
        return any(_UNOFFERED in parameter for parameter in self.parameters)

    @property
    def declaration(self) -> str:
        ending = " const" * self.is_method + " = delete" * self.is_deleted
        return f"{self.result} {self.name}({', '.join(self.parameters)}){ending};"

    @property
    def definition(self) -> str:
        if self.is_deleted:
            return ""
        bare = [parameter.partition("=")[0] for parameter in self.parameters]
        arguments = ", ".join(f"kj::real({re.split(r'[ &]', parameter)[-1]})" for parameter in bare)
        owner, target = ("Tensor::", "kj::real(*this).") if self.is_method else ("", "::torch::")
        head = f"{self.result} {owner}{self.name}({', '.join(bare)}){' const' * self.is_method}"
        return f"{head} {{ return fast({target}{self.name}({arguments})); }}"


def read_overloads(include: Path) -> Iterator[Overload]:
    """A name is offered whole or not at all: with an overload missing, a call could quietly choose another."""
    tensor_class = _in_our_names((include / "ATen/core/TensorBody.h").read_text())
    # This has `var(x, 1)`, where 1 would otherwise be `unbiased`.
    by_hand = _in_our_names((include / "ATen/Functions.h").read_text())
    for base in _NAMES.split():
        header = include / f"ATen/ops/{base}.h"
        functions = _in_our_names(header.read_text()) + by_hand if header.exists() else ""
        for name in (base, f"{base}_", *[f"{base}_out"] * (base in _WITH_OUT)):
            yield from _overloads(
                name, True, re.findall(rf"^  (?:inline )?(\S.*?) {name}\((.*)\) const ?[;{{]", tensor_class, re.M)
            )
            yield from _overloads(name, False, re.findall(rf"^inline (\S.*?) {name}\((.*)\) \{{", functions, re.M))


def _overloads(name: str, is_method: bool, found: list[tuple[str, str]]) -> list[Overload]:
    overloads = []
    for result, listed in found:
        parameters = tuple(re.split(r", (?![^{<(]*[}>)])", listed)) if listed else ()
        if _LEFT_OUT.search(listed):
            continue
        if not re.fullmatch(_RESULT, result) or not all(map(_PARAMETER.fullmatch, parameters)):
            return []
        overloads.append(Overload(name, is_method, result, parameters))
    return overloads


def _in_our_names(text: str) -> str:
    text = re.sub(r"(?:::)?std::(optional|nullopt)", r"\1", text).replace("::std::", "std::")
    text = re.sub(r"(?:c10|std)::string_view", "Text", text).replace("const at::ITensorListRef &", "TensorList")
    text = re.sub(r"\b(?:at|c10)::", "", text).replace("DimnameList", "ArrayRef<Dimname>")
    return re.sub(r"\b(?:Dimname|Generator)\b", _UNOFFERED, text)

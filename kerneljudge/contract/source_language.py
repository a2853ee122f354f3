"""What a leaderboard says that a submission is written in. It is read from the text, and decides nothing."""

import re
from collections.abc import Iterable
from enum import StrEnum

from kerneljudge.contract.submission import SubmissionFormat


class SourceLanguage(StrEnum):
    CUDA = "cuda"
    TRITON = "triton"
    GLUON = "gluon"
    HELION = "helion"
    TILELANG = "tilelang"
    CUTE = "cute"
    CUPY = "cupy"
    CPP = "cpp"
    JAX = "jax"
    PYTORCH = "pytorch"

    @property
    def label(self) -> str:
        return _LABELS.get(self, self.capitalize())


_LABELS = {
    SourceLanguage.CUDA: "CUDA",
    SourceLanguage.TILELANG: "TileLang",
    SourceLanguage.CUTE: "CuTe DSL",
    SourceLanguage.CUPY: "CuPy",
    SourceLanguage.CPP: "C++",
    SourceLanguage.JAX: "JAX",
    SourceLanguage.PYTORCH: "PyTorch",
}


# The first that is found wins. What follows a `#` on its line is not looked at.
_SIGNS = {
    SourceLanguage.CUDA: r"__global__|\bcuda_sources *=(?! *(?:None|\[\]))",
    SourceLanguage.GLUON: r"\bgluon\b",
    SourceLanguage.HELION: r"\b(?:import|from) helion\b",
    SourceLanguage.TILELANG: r"\b(?:import|from) tilelang\b",
    SourceLanguage.CUTE: r"\b(?:import|from) cutlass\b",
    SourceLanguage.TRITON: r"\b(?:import|from) triton\b",
    SourceLanguage.CUPY: r"\b(?:import|from) cupy\b",
    SourceLanguage.CPP: r"\b(?:cpp_extension|tvm_ffi)\b",
    SourceLanguage.JAX: r"\b(?:import|from) jax\b",
}


def language_of(format: SubmissionFormat, texts: Iterable[str]) -> SourceLanguage:
    """`texts` are those of all its files."""
    if format is not SubmissionFormat.PYTHON:
        return SourceLanguage(format.value)
    code = re.sub("#.*", "", "\n".join(texts))
    return next((language for language, sign in _SIGNS.items() if re.search(sign, code)), SourceLanguage.PYTORCH)

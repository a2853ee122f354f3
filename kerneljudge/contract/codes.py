"""The table of codes: everything that a result can say, with its English template.

A code and the names of its parameters are public, and never change. A template may be reworded.
docs/codes.md is generated from it.
"""

import math
from collections.abc import Callable
from typing import Any

from kerneljudge.contract.phrases import Phrase

Template = str | tuple[str, str]  # A pair is the singular and the plural, chosen by the parameter `count`.

_NOT_ITS_FAULT = "This is not the submission's fault."
_NO_CUSTOM_KERNEL = "No custom kernel ran: forward called no extension and launched no Triton kernel."
_ENDLESS = "Look for a loop that never ends, or a barrier that not every thread reaches."
_RACE = "races with another thread's access. Put a barrier between them."
_SMALLER = "Try smaller sizes of your own."
_STORE = "Look for a store without a mask or a bounds check."
_OVER_LIMIT = "the {meaning} of {output} ({measure}) is {value:.3g}, over the limit of {limit:.3g}."
_ELEMENT = "{index}: got {got}, expected {expected}."
_TRESPASS = (
    "{input}, first at the offset of {offset:,} elements from its start. It has shape {shape} and strides {strides}. "
    + _STORE
)
_HELD = (
    "the time is less than the device's memory needs to read the inputs and write the outputs. That can be honest, so "
    "an organizer will review it before it is ranked."
)

# What the judge found for itself, by verdict.
FOUND: dict[str, dict[str, Template]] = {
    "accepted": {
        "timed": "{time_us:,.1f} µs against the reference's {baseline_us:,.1f} µs: {speedup}.",
        "not_timed": "The outputs are right. They were not timed.",
    },
    "wrong_answer": {
        "over_limit": f"{_OVER_LIMIT} The worst element is {_ELEMENT}",
        "too_many_flips": f"{_OVER_LIMIT} The first is {_ELEMENT}",
        "elements_differ": (
            "{count:,} of the {total:,} elements of {output} are different (mismatches; the limit is 0). "
            f"The first is {_ELEMENT}"
        ),
        "not_finite": (
            "{count:,} of the {total:,} elements of {output} are NaN or infinite on one side only (mismatches; the "
            f"limit is 0). The first is {_ELEMENT}"
        ),
        "truncated": (
            "{share:.0%} of the elements of {output} are one step {side} the expected value, and almost none is on the "
            "other side (lean; the limit is {limit:.0%}). The result was truncated to {dtype}, and must be rounded to "
            "the nearest value."
        ),
        "check_refused": "the problem's check refused the output: {reason}.",
        "check_crashed": "the problem's check crashed on the output, as on an index out of range.",
        "check_shape": "the problem's check makes tensors of another shape of it than of the reference's.",
        "wrote_before_input": f"the submission wrote before the start of {_TRESPASS}",
        "wrote_past_input": f"the submission wrote past the end of {_TRESPASS}",
        "wrote_into_gap": f"the submission wrote into a gap in {_TRESPASS}",
    },
    "compile_error": {"does_not_compile": "The extension {extension!r} does not compile: {error}"},
    "runtime_error": {
        "crashed": "{subject} crashed: {name} (signal {signal}).",
        "exited_early": "{subject} exited with status {status} before it was done.",
        "stopped": "{subject} was stopped because {reason}.",
        "bad_access": "{finding}.",
        "racing_read": f"A read of shared memory in {{function}} {_RACE}",
        "racing_write": f"A write to shared memory in {{function}} {_RACE}",
        "too_many_processes": "{subject} started more than {processes} processes or {threads} threads.",
    },
    "time_limit": {
        "build_too_long": "Building took longer than the limit of {limit_s:g} s.",
        "run_too_long": (
            "The submission was still running after the limit of {limit_s:g} s (building is not counted), in the "
            f"{{phase}} phase. {_ENDLESS}"
        ),
        "sanitizer_too_long": f"The sanitizer had not finished after {{limit_s:g}} s. {_SMALLER}",
        "call_hung": (
            "One call was still running after {limit_s:.0f} s, far longer than the reference needs, in the {phase} "
            f"phase. {_ENDLESS}"
        ),
    },
    "memory_limit": {
        "too_much_memory": "{subject} used more than the limit of {limit_mib} MiB of memory.",
        "too_much_written": "{subject} wrote too many files, or more than the limit of {limit_mib} MiB.",
        "no_memory_to_check": "The submission left too little memory for its outputs to be checked.",
    },
    "invalid": {
        "needs_custom_kernel": f"This problem asks for a custom kernel. {_NO_CUSTOM_KERNEL}",
        "too_many_extensions": "The file builds more than the limit of {limit} extensions.",
        "empty_file": "The file is empty.",
        "binary_file": "The file is binary (it holds NUL bytes). Upload source code, or a zip archive of it.",
        "not_utf8": "The file is not UTF-8 text. Save it as UTF-8, or name its encoding in a `# coding:` comment.",
        "line_not_utf8": (
            "The file is not UTF-8 text: line {line} has other bytes, as from GBK or Latin-1. Save it as UTF-8, or "
            "name its encoding in a `# coding:` comment."
        ),
        "bad_encoding": "The `# coding:` comment names {encoding}, which is not for files. Use UTF-8.",
        "file_too_large": "The file is larger than the limit of {limit_mib} MiB.",
        "files_too_large": "The files together are larger than the limit of {limit_mib} MiB.",
        "too_many_files": "The submission has more than the limit of {limit} files.",
        "bad_path": "The path {path!r} must stay inside the folder, and be printable text of at most {limit} bytes.",
        "path_outside": "The path {path!r} is not safe: it must stay inside the folder.",
        "path_is_link": "The path {path!r} is not safe: it is a symbolic link.",
        "path_twice": "The path {path!r} is there twice.",
        "bad_archive": "{name!r} cannot be read as a zip archive: {error}.",
        "bad_compression": "{path!r} is compressed by an unusual method. Use plain Deflate.",
        "two_main_files": "There are both {first} and {second}. Keep the one that is to be judged.",
        "no_main_file": (
            "There is no submission.py, submission.cu or submission.cpp at the top of the folder. It has {found}."
        ),
        "no_source_file": (
            "There is no submission.py, submission.cu or submission.cpp at the top of the folder. It has no source "
            "file."
        ),
        "bad_entry": "The entry must be the name of a class or function in the file, not {entry!r}.",
        "sizes_too_long": "The sizes are longer than the limit of {limit} characters.",
        "not_a_size": "{text!r} is not a size. Write whole numbers, as in ROWS=1000, SHAPE=8x64.",
        "size_twice": "The size {name} is given twice.",
        "unknown_size": "The problem has no size {name!r}. Its sizes are {known}.",
        "no_sizes": "The problem has no size {name!r}. It has none that can be set.",
        "size_out_of_range": "{name} must be made of whole numbers from 0 to {limit:,}.",
        "size_not_a_shape": "{name} is one number, not a shape.",
        "unusable_sizes": "The problem cannot be judged at these sizes, so choose others. {cause}",
    },
    "unsupported": {
        "no_gpu": (
            "This judge has no NVIDIA GPU. Use the device `cpu`. If its host has one, check `nvidia-smi` and "
            "CUDA_VISIBLE_DEVICES, and start a container with `--gpus`."
        ),
        "wsl": (
            "Under WSL2 the GPU is reached through Windows, which the judge does not support, so it uses the CPU: for "
            "the GPU, run it on Linux itself or submit to a service."
        ),
        "no_such_device": "There is no device `{device}`: the last of this host's GPUs is `cuda:{last}`.",
        "no_compiler": (
            "The file builds an extension, and this judge lacks a C++ compiler or ninja. Its operator can install g++, "
            "or set CXX; ninja comes with kerneljudge's `worker` extra."
        ),
        "no_nvcc": (
            "The file builds CUDA code, and this judge lacks nvcc or a CUDA build of PyTorch. Its operator can install "
            "kerneljudge's `worker` extra again, which brings nvcc, or set CUDA_HOME to a toolkit of PyTorch's own "
            "release."
        ),
        "old_nvcc": (
            "The file builds CUDA code, and this judge's nvcc {version} cannot compile for compute capability "
            "{major}.{minor}. Its operator can unset CUDA_HOME, or set it to a toolkit of PyTorch's own release."
        ),
        "not_sanitized": "The sanitizer's checks were not made, as {reason}.",
        "cuda_on_cpu": "The CUDA code compiles, but it needs a GPU to run, and this judgement is on a CPU.",
    },
    "judge_error": {
        "judge_fault": f"{{cause}}. {_NOT_ITS_FAULT}",
        "unsound_problem": f"The problem is unsound: {{reason}}. {_NOT_ITS_FAULT}",
    },
    "any": {
        "hidden_case": "A hidden case ended in {verdict}. Its details are shown to organizers alone.",
        "private": "The details are for the submission's owner.",
        "account_deleted": "Its author's account was deleted.",
        "other": "{text}",
    },
}

# What the submission's own process reports. It can send no other code, and each only with its verdict.
REPORTED: dict[str, dict[str, Template]] = {
    "wrong_answer": {
        "wrong_shape": "{output} has shape {shape}, and the reference's is {expected}.",
        "wrong_dtype": "{output} has dtype {dtype}, and the reference's is {expected}.",
        "wrong_structure": "forward returned {returned}, and the reference returns {wanted}.",
        "not_a_tensor": "{output} is of type {type}, where a tensor was expected.",
        "not_a_plain_tensor": "{output} is a {layout} tensor, and only plain ones can be passed: give its parts.",
        "wrote_past_output": (
            "the submission wrote past the end of {output}, which has {total:,} elements: from what would be its "
            f"element {{first:,}} to {{last:,}}. {_STORE}"
        ),
        "no_gradient": (
            "{output} has no gradient, and this problem checks the backward pass: call the kernels from a "
            "torch.autograd.Function."
        ),
        "no_output_for_gradient": "forward did not return {output} with the reference's shape, {expected}.",
        "no_parameter": (
            "the model has no nn.Parameter that matches the reference's {weight}, of shape {shape}, and this problem "
            "checks its gradient."
        ),
    },
    "compile_error": {
        "triton_error": "Triton cannot compile the kernel: {error}",
        "kernel_error": "{language} cannot compile the kernel: {error}",
        "build_failed": "An extension failed to build.",
        "undefined_symbol": "{symbol} is declared but not defined. Check that both have the same parameter types.",
        "does_not_link": "The file does not link: {error}.",
        "parameter_count": (
            "{function} has {count} parameters, and this problem passes {expected}. The signature is: {signature}"
        ),
        "parameter_type": "Parameter {number} of {function} must be `{expected}`. The signature is: {signature}",
        "parameter_too_narrow": (
            "Parameter {number} of {function} is too narrow for {value:,}. Make it `{expected}`. The signature is: "
            "{signature}"
        ),
    },
    "runtime_error": {
        "exception": "{type}: {text}",
        "bare_exception": "{type}",
        "forbidden": "{error}. A submission has no network, and can write only in its working folder.",
        "device_error": (
            "{error}. Kernels run in the background, so the one at fault was launched at or before this point: check "
            "its indexing and its launch configuration."
        ),
        "called_exit": "The submission exited ({error}). Keep scripts under `if __name__ == '__main__':`.",
    },
    "memory_limit": {
        "out_of_memory": "The submission ran out of memory. {error}",
        "wrote_large_file": "The submission wrote a file of more than the limit of {limit_mib} MiB.",
    },
    "invalid": {
        "syntax_error": "The file is not valid Python: {error}.",
        "nested_too_deeply": "The file is nested too deeply for Python to read.",
        "no_entry": (
            "The file has no class or function named {entry}. Define `class {entry}(torch.nn.Module)`, with the same "
            "constructor and forward as the problem's Model."
        ),
        "other_entry": "The file has no class or function named {entry}. Define one, or name the entry: {options}.",
        "no_signature": "This problem takes no bare CUDA or C++ file. {reason} Use load_inline in a Python file.",
    },
    "unsupported": {
        "needs_gpu": "The file needs a GPU, and ran on a CPU.",
        "missing_module": "The file imports {module!r}, which this judge does not have.",
        "no_jax": "The file imports JAX, which this judge does not have. It comes with kerneljudge's `jax` extra.",
        "no_language": "This judge does not have {language}. It comes with kerneljudge's `{extra}` extra.",
        "language_needs_gpu": "{language} needs a GPU to run a kernel, and this judgement is on a CPU.",
        "jax_without_gpu": "This judge's JAX cannot use its GPU. {error}",
        "cpp_on_gpu": "A .cpp file runs on the CPU. Choose the device `cpu`, or name the file .cu if it is CUDA.",
    },
}

# Sentences that follow a message.
HINTS: dict[str, Template] = {
    "scratch": "A scratch run is never ranked.",
    "sanitized": "compute-sanitizer found no bad access and no race.",
    "sanitizer_warns": "compute-sanitizer gives this as a warning.",
    "found_in_case": "compute-sanitizer found this in case {name!r}.",
    "not_its_fault": _NOT_ITS_FAULT,
    "off_within": (
        "{count:,} of the {total:,} elements is off, within {slices}.",
        "{count:,} of the {total:,} elements are off, within {slices}.",
    ),
    "off_everywhere": (
        "{count:,} of the {total:,} elements is off, all over the tensor.",
        "{count:,} of the {total:,} elements are off, all over the tensor.",
    ),
    "lie_within": "They lie within {slices}.",
    "lie_everywhere": "They lie all over the tensor.",
    "all_zeros": "The output is all zeros.",
    "not_launched": "The output is all zeros: was the kernel launched, and on this tensor?",
    "scaled": "The output is about {factor:.4g} times the expected one.",
    "mostly_close": "Most elements are close, so look at the edges of tiles and at races.",
    "near_fast_math": "That is a near miss, about the error of fast math or of a long float32 sum in one accumulator.",
    "near_tf32": (
        "That is a near miss, about the error of TF32 or half precision, where this problem asks for float32: "
        '`tl.dot` defaults to TF32 unless it is given input_precision="ieee". An approximate formula, such as GELU by '
        "tanh, looks the same."
    ),
    "near_bfloat16": "That is a near miss, about the error of bfloat16.",
    "ignored_weights": (
        "The output would be right for those constants, so read each weight from the model's parameters."
    ),
    "tried_copying": (
        "The model's own weights differ from the reference's, so this is with those copied in, by name and then by "
        "shape. Layers that are made in the reference's order, and initialised as it does, need no copying."
    ),
    "bad_address": "It used memory that is not its own: look for a bad index, or a GPU pointer used on the host.",
    "bad_index": "It used memory that is not its own: look for an index out of range.",
    "division_by_zero": "Look for an integer division by zero.",
    "missing_return": "Look for a C++ function that ends without returning its value.",
    "aborted": "Look for a failed assertion, or a write past the end of a buffer.",
    "went_on": "The file went on with its other kernels.",
}
REPORTED_HINTS: dict[str, Template] = {
    "markdown_fence": "Remove the Markdown fence (```) around the code, and any text outside it.",
    "looks_like_cpp": "If it is CUDA or C++, give it a name that ends in .cu or .cpp, or choose that language.",
}

WARNINGS: dict[str, Template] = {
    "no_custom_kernel": _NO_CUSTOM_KERNEL,
    "copied_weights": (
        "Made from the reference's seed, the model had other weights and was wrong. It passed with the reference's "
        "weights copied in, by name and then by shape."
    ),
    "caught_build_failure": "The file caught the build's exception, and had no kernel of its own left to run.",
    "interpreted": (
        "Without a GPU, Triton and Pallas run in their interpreters. The outputs were checked, but not timed or ranked."
    ),
    "under_mps": (
        "This GPU is shared through MPS, where times can be faked. The outputs were checked, but not timed or ranked."
    ),
    "unconfined": (
        "This host offers no sandbox, so the file ran with your own rights, and its verdict could have been forged."
    ),
    "host_was_full": "The host ran out of memory during a first attempt, so the file was judged again, alone.",
    "device_was_shared": "A first attempt failed beside other work on the device, so the file was judged again, alone.",
    "blocking": (
        "The submission synchronises, or uses a stream that does not wait for the default one, so it was timed in "
        "blocking mode, where its time on the host counts. Without that, only time on the GPU would."
    ),
    "copied_outputs": (
        "In case {case!r}, about {copy_us:,.1f} µs of each call went on copying outputs to the referee. A new, dense "
        "tensor from PyTorch's allocator needs no copy; a buffer that is kept between calls does."
    ),
    "disturbed": "{disturbance} The times may be far off, so they are not ranked.",
    "disturbed_but_ranked": "{disturbance} The time may be far off, but this judge is set to rank it all the same.",
    "dropped_flags": "Flags for another GPU, or for an older C++ than PyTorch needs, were left out: {flags}",
    "wide_limits": (
        "With cuDNN's TF32, which PyTorch leaves on, the reference is {error:.2g} from a float64 run of itself, so the "
        'limits are wide. A manifest with precision = "fp32" narrows them.'
    ),
    "wide_limits_when_cast": (
        "In {cast} the reference is {error:.2g} from a float64 run of itself, so the limits are wide."
    ),
    "no_oracle": (
        "The reference cannot run in float64 ({error}), so outputs were compared with the reference itself, at fixed "
        "limits."
    ),
    "no_compiled_time": "The reference has no time under torch.compile. {reason}",
    "kernels_unread": "Some kernels' registers and machine code are not shown, as {reason}.",
    "no_counters": "Nsight Compute's counters are not shown, as {reason}.",
    "profiler_too_long": f"Nsight Compute was stopped after {{limit_s:g}} s, so there are no counters. {_SMALLER}",
    "report_too_large": "Nsight Compute's report is too large to be kept.",
    "without_sanitizer": "Without the sanitizer, the verdict is {verdict}. {text}",
    "kernels_left_out": "Registers and machine code are shown for the first {limit} kernels alone.",
    "held": f"In case {{case!r}}, {_HELD}",
    "held_in_hidden_case": f"In a hidden case, {_HELD}",
}

_GROUPS = (*FOUND.values(), *REPORTED.values(), HINTS, REPORTED_HINTS, WARNINGS)
TEMPLATES = {code: template for group in _GROUPS for code, template in group.items()}

# Where something happened. Each goes round a message that has all its parameters and does not itself show them,
# from the innermost outwards.
FRAMES = (
    "with {family}, {message}",
    "call {timed_call} (timed): {message}",
    "call {call}: {message}",
    "Case {case!r}, {message}",
    "{file}, line {line}: {message}",
    "Line {line}: {message}",
    "{path!r}: {message}",
)

_FAMILY_WORDS = {
    "signs": Phrase("inputs of mixed signs"),
    "negative": Phrase("negative inputs"),
    "wide": Phrase("inputs of a wide range"),
    "outliers": Phrase("rare outliers among the inputs"),
    "huge": Phrase("a few huge values among the inputs"),
    "weights": Phrase("weights other than the constants that layers start with"),
}


def family_words(family: str) -> str:
    """For a family of varied inputs, or one of a manifest's generators. They follow the word "with"."""
    return _FAMILY_WORDS.get(family, Phrase("the inputs of {generator}()", generator=family))


def speedup_words(speedup: float) -> str:
    """With two decimals, or more where those would show fewer than two digits."""
    decimals = max(2, 1 - math.floor(math.log10(speedup))) if speedup > 0 else 2
    return f"{speedup:.{decimals}f}×"


# How the parameters of these names are shown. Those that become phrases hold one of a few texts of the judge's own.
WORDS: dict[str, Callable[[Any], str]] = {
    "family": family_words,
    "speedup": speedup_words,
    **dict.fromkeys(("disturbance", "meaning", "phase", "returned", "side", "subject", "verdict", "wanted"), Phrase),
}

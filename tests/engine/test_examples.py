"""Each bundled solution gets the verdict that its folder names."""

import pytest

from kerneljudge import describe_device, judge
from kerneljudge.contract import bundled_folder, bundled_problems
from tests.samples import example, line_of

FILES = sorted([*bundled_folder().glob("*/submissions/*/*.py"), *bundled_folder().glob("*/starters/*.py")])


def examples():
    for file in FILES:
        slug, folder, language = file.relative_to(bundled_folder()).parts[0], file.parent.name, file.stem.split("_")[0]
        verdict, name = "accepted" if folder == "starters" else folder, f"{slug}/{folder}/{file.stem}"
        if language != "cuda":
            yield pytest.param(slug, file, verdict, "cpu", id=f"{name}-cpu")
        if language != "cpp":
            yield pytest.param(slug, file, verdict, "cuda", id=f"{name}-cuda", marks=pytest.mark.gpu)


@pytest.mark.parametrize(("slug", "file", "verdict", "device"), list(examples()))
def test_an_example_gets_its_folders_verdict(slug, file, verdict, device):
    result = judge(slug, file, device=device)
    print(result.message)
    assert result.verdict == verdict, result
    is_interpreted = device == "cpu" and file.name.startswith("triton")
    assert (result.time_us is not None) == (verdict == "accepted" and not is_interpreted)
    if result.time_us and file.parent.name == "accepted":
        assert result.warnings == []


def test_each_problem_has_both_sizes_a_statement_and_a_solution_in_each_language():
    assert [problem.slug for problem in bundled_problems()] == ["evonorm", "matmul_relu", "softmax"]
    for problem in bundled_problems():
        assert problem.statement
        assert all(case.gpu and case.cpu for case in problem.manifest.cases)
        accepted = example(f"{problem.slug}/submissions/accepted").glob("*.py")
        assert {file.stem.split("_")[0] for file in accepted} == {"cuda", "triton", "cpp"}


@pytest.fixture
def nvcc():
    if "nvcc" not in describe_device("cpu").versions:
        pytest.skip("needs nvcc and a CUDA build of PyTorch")


def test_cuda_without_a_gpu_is_compiled_and_unsupported(nvcc):
    result = judge("softmax", example("softmax/submissions/accepted/cuda_row_in_registers.py"), device="cpu")
    assert result.verdict == "unsupported"
    assert "The CUDA code compiles" in result.message


def test_a_cuda_compile_error_names_its_line_without_a_gpu(nvcc):
    file = example("softmax/submissions/compile_error/cuda_misspelled_name.py")
    result = judge("softmax", file, device="cpu")
    assert (result.verdict, result.line) == ("compile_error", line_of("* widht", file.read_text()))
    assert 'identifier "widht" is undefined' in result.message

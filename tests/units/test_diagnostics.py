import time

import pytest

from kerneljudge.build.diagnostics import SourceMap, first_error, placed_errors
from tests.samples import line_of

UPLOAD = '''
first = """
    void a() {
        int total = 0;
        use(total);
    }
"""
second = f"""
    void b() {{
        printf("b\\\\n");
        int total = 0;
        float tile[{SIZE}];
        other_function(tile);
    }}
"""
load_inline("x", first, second, functions=["a", "absent"])
'''
UNIT = """#include <torch/types.h>

    void b() {
        printf("b\\n");
        int total = 0;
        float tile[64];
        other_function(tile);
    }
m.def("absent", torch::wrap_pybind_function(absent), "absent");"""


def error_in(log):
    return first_error(log, {"cuda.cu": UNIT}, SourceMap(UPLOAD))


def test_a_line_that_occurs_twice_is_told_apart_by_its_neighbours():
    assert SourceMap(UPLOAD).locate(UNIT, 5) == line_of("printf", UPLOAD) + 1


def test_a_line_that_an_f_string_filled_in_is_found():
    assert error_in("cuda.cu(6): error: bad size\n") == ("bad size", line_of("{SIZE}", UPLOAD))


def test_text_that_is_not_in_the_upload_has_no_line():
    assert SourceMap(UPLOAD).locate("something else entirely;", 1) is None


def test_an_error_in_a_header_is_traced_to_the_line_that_caused_it():
    log = "cuda.cu:4:1: warning: unused\ncuda.cu:7:9:   required from here\n/usr/include/x.h:99:1: error: no match\n"
    assert error_in(log) == ("no match", line_of("other_function", UPLOAD))


def test_a_function_that_is_listed_but_not_declared_is_traced_to_the_list():
    text, line = error_in("cuda.cu:9:45: error: 'absent' was not declared in this scope")
    assert ("must be declared once in `cpp_sources`" in text, line) == (True, line_of("functions=", UPLOAD))


def test_a_failed_link_gives_the_linkers_own_words():
    log = "/usr/bin/ld: cannot find -lnothing\ncollect2: error: ld returned 1 exit status"
    assert error_in(log) == ("/usr/bin/ld: cannot find -lnothing", None)


def test_every_error_in_the_contestants_code_gets_its_line_once():
    log = "cuda.cu(6): error: bad size\ncuda.cu(4): warning: idle\nx.h:1:1: error: deep\ncuda.cu(7): error: unknown\n"
    placed = [(each.line, each.message) for each in placed_errors(log * 2, {"cuda.cu": UNIT}, SourceMap(UPLOAD))]
    assert placed == [(line_of("{SIZE}", UPLOAD), "bad size"), (line_of("other_function", UPLOAD), "unknown")]


BODY = "".join(f"float value_{number} = compute(input, {number});\n" for number in range(30))


@pytest.mark.parametrize("used_first", [False, True])
@pytest.mark.parametrize(
    ("used", "unused"),
    [
        (f"#define TILE 32\n{BODY}", f"#define TILE 16\n{BODY}"),
        (f"{BODY}launch(x, 256);\n", f"{BODY}launch(x, 2560);\n"),
        (BODY, f"{BODY}void another();\n"),
    ],
    ids=["far above", "far below", "a line more"],
)
def test_of_two_nearly_equal_sources_the_one_that_was_built_is_marked(used, unused, used_first):
    sources = [f'used = """\n{used}"""\n', f'unused = """\n{unused}"""\n']
    upload = "".join(sources if used_first else reversed(sources))
    unit = f"#include <torch/types.h>\n\n{used}"
    places = [number for number, line in enumerate(upload.split("\n"), 1) if "value_15 " in line]
    assert SourceMap(upload).locate(unit, line_of("value_15 ", unit)) == places[0 if used_first else 1]


def test_of_two_nearly_equal_kernels_in_one_source_the_faulty_one_is_marked():
    unit = f"void first() {{\n{BODY}}}\nvoid second() {{\n{BODY}}}\n"
    places = SourceMap(f'import torch\nsource = """\n{unit}"""')
    assert [places.locate(unit, number) for number in (15, 47)] == [17, 49]


@pytest.mark.parametrize("line", ["int value_{0} = {0};", "total += step; // again"], ids=["distinct", "repeated"])
def test_twenty_errors_in_a_hundred_thousand_lines_are_placed_quickly(line):
    unit = "void begin() {\n" + "\n".join(line.format(number) for number in range(100_000))
    numbers = range(1000, 100_000, 5000)
    log = "".join(f"cuda.cu({number}): error: bad\n" for number in numbers)
    began = time.process_time()
    placed = placed_errors(log, {"cuda.cu": unit}, SourceMap(f'source = """\n{unit}\n"""'))
    assert time.process_time() - began < 3
    assert [each.line for each in placed] == [number + 1 for number in numbers]

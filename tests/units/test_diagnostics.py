from kerneljudge.build.diagnostics import first_error, locate, placed_errors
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
    return first_error(log, {"cuda.cu": UNIT}, UPLOAD)


def test_a_line_that_occurs_twice_is_told_apart_by_its_neighbours():
    assert locate(UNIT.split("\n"), 5, UPLOAD) == line_of("printf", UPLOAD) + 1


def test_a_line_that_an_f_string_filled_in_is_found():
    assert error_in("cuda.cu(6): error: bad size\n") == ("bad size", line_of("{SIZE}", UPLOAD))


def test_text_that_is_not_in_the_upload_has_no_line():
    assert locate(["something else entirely;"], 1, UPLOAD) is None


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
    placed = [(each.line, each.message) for each in placed_errors(log * 2, {"cuda.cu": UNIT}, UPLOAD)]
    assert placed == [(line_of("{SIZE}", UPLOAD), "bad size"), (line_of("other_function", UPLOAD), "unknown")]

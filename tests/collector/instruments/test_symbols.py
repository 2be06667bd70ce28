import pytest

from collector.instruments.profilers.symbols import demangled, plain_name


@pytest.mark.parametrize(
    ("spelt", "plain"),
    [
        ("Graph.degree.<locals>.<listcomp>.<genexpr>", "Graph.degree"),
        ("total.<locals>.<lambda>", "total.<lambda>"),
        ("_new_sortlike.isra.0", "_new_sortlike"),
        ("memcpy@@GLIBC_2.14", "memcpy"),
        ("(below main)", "(below main)"),
        ("ns::Grid::at(int, int) const [clone .part.0]", "ns::Grid::at"),
        ("unsigned long (anonymous namespace)::sum<std::pair<int, int> >(void (*)(int))", "sum<std::pair<int, int> >"),
        ("Functor::operator()(double)", "Functor::operator()"),
        ("_ZN2at6native6reduceILi4EfEEvPT0_", "at::native::reduce<4, float>"),
        ("_ZN8__main__5saxpyB2v1B6cw51cXEf", "__main__::saxpy"),
        ("_Znot a name", "_Znot a name"),
        ("f", "f"),
    ],
)  # fmt: skip
def test_a_function_has_one_plain_name(spelt, plain):
    assert plain_name(demangled(spelt)) == plain

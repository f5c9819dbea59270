# TCC builds itself, for the seed's system.

load("../common.star", "load_profile")
load("linux.star", "find_port")
load("recipe.star", "tcc_compiler")

_PORT = find_port(load_profile("x86_64"))

def _generation(**arguments) -> Stage:
    paths = {"TRIPLET": "x86_64-linux-gnu", "TCC_ELFINTERP": _PORT.loaders["glibc"]}

    # Not stripped, so that the comparison covers every byte that the compiler wrote.
    return tcc_compiler("tcc", _PORT.defines, paths, _PORT.runtime, strip = False, **arguments)

first = _generation(cc = "gcc -O1 -fno-strict-aliasing")
second = _generation(cc = "tcc", tools = [first])
third = _generation(cc = "tcc", tools = [second])

fixed_point = derivation(
    name = "tcc",
    srcs = {"second": second, "third": third},
    script = """
        diff --recursive --brief /src/second /src/third || { echo "TCC does not reproduce itself" && exit 1; }
        cp -R /src/third/. "$out"
    """,
    strip = False,
)

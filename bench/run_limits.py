"""The machine's own limits, against which docs/benchmarks.md holds the kernels. limits.cpp measures them."""

from harness import BUILD, output_of

if __name__ == "__main__":
    print(output_of(BUILD / "bench_limits"), end="")

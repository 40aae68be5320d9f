import sys

from benchmarks.sweep.run import sweep

if __name__ == "__main__":
    first, count = map(int, sys.argv[1:])
    shares = sweep(range(first, first + count))
    print(", ".join(f"{promise} {share:.1%}" for promise, share in shares.items()))

"""gdlearn's speed beside scikit-learn, eager PyTorch and JAX, on equal work.

    python -m pip install ".[bench]"
    python examples/benchmark [section ...]

It prints the tables of docs/performance.md. A time is the best of a few whole public calls, with
gdlearn's checks and trace on. A ratio is the peer's time over ours, so above 1 gdlearn is faster.
"""

import argparse
import platform
import time
import warnings
from importlib import import_module
from importlib.metadata import version

from sklearn.exceptions import ConvergenceWarning
from threadpoolctl import threadpool_info, threadpool_limits
from timing import Bench

SECTIONS = ["networks", "sweeps", "linear", "streams", "calls", "growth", "agreement"]
parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
parser.add_argument("sections", nargs="*", default=SECTIONS, help=", ".join(SECTIONS))
parser.add_argument("--nearby", action="store_true", help="change every shape a little")
parser.add_argument("--quick", action="store_true", help="tiny data, and no PyTorch or JAX")
parser.add_argument("--cpu", action="store_true", help="processor time, for a busy machine")
parser.add_argument("--threads", type=int, default=1)
args = parser.parse_args()
if unknown := set(args.sections) - set(SECTIONS):
    parser.error(f"there is no section {unknown.pop()!r}")

libraries = ["numpy", "scikit-learn"]
if not args.quick:
    import_module("jax").config.update("jax_enable_x64", True)
    import_module("torch").set_num_threads(args.threads)
    libraries += ["torch", "jax"]

bench = Bench(args.quick, args.nearby, time.process_time if args.cpu else time.perf_counter)
sections = {name: import_module(name) for name in args.sections}
warnings.simplefilter("ignore", ConvergenceWarning)  # scikit-learn's epochs are fixed here
with threadpool_limits(args.threads):
    kernels = {pool["architecture"] for pool in threadpool_info() if "architecture" in pool}
    versions = ", ".join(f"{name} {version(name)}" for name in libraries)
    print(f"Python {platform.python_version()}, {versions}.")
    print(f"BLAS kernels: {', '.join(kernels)}. Threads: {args.threads}.")
    for name, section in sections.items():
        print(f"\n## {name.capitalize()}")
        section.run(bench)

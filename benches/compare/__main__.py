"""Prints a Markdown table that compares pyalgotalk with baselines, and a line on scaling.

    python -m benches.compare [AREA ...]

An area is a module of `benches/compare/areas` with a function `run_benchmarks()`, or `growth`.
"""

import importlib
import pkgutil
import sys

from benches.compare import areas


def format_duration(seconds: float) -> str:
    seconds = float(f"{seconds:.3g}")
    for unit, unit_seconds in (("s", 1), ("ms", 1e-3), ("µs", 1e-6)):
        if seconds >= unit_seconds:
            return f"{seconds / unit_seconds:g} {unit}"
    return f"{seconds * 1e9:g} ns"


def print_table(names: list[str]) -> None:
    print("| Feature | Case | Ours | Peer | Peer's time | Ratio | Target | |")
    print("|---|---|--:|---|--:|--:|--:|---|")
    for name in names:
        for row in importlib.import_module(f"{areas.__name__}.{name}").run_benchmarks():
            cells = (
                row.feature,
                row.case,
                format_duration(row.product_seconds),
                row.baseline_name,
                format_duration(row.baseline_seconds),
            )
            speedup = f"{row.speedup:,.{2 if row.speedup < 10 else 0}f}"
            verdict = "met" if row.speedup >= row.target_speedup else "**miss**"
            print(
                "|",
                " | ".join((*cells, speedup, f"{row.target_speedup:g}", verdict)),
                "|",
                flush=True,
            )


def main() -> None:
    valid_names = [*(module.name for module in pkgutil.iter_modules(areas.__path__)), "growth"]
    names = sys.argv[1:] or valid_names
    if not set(names) <= set(valid_names):
        sys.exit(f"The areas are {', '.join(valid_names)}.")
    if area_names := [name for name in names if name != "growth"]:
        print_table(area_names)
    if "growth" in names:
        from benches.compare import growth

        print(f"\n{growth.summarize_scaling()}")


main()

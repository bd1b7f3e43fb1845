"""The program inside the jail. It is given as text, and can import nothing of leadrope."""

import ast
import base64
import io
import json
import os
import pickle
import sys
from contextlib import redirect_stdout, suppress
from pathlib import Path
from typing import Any

MAX_MEMORY, MAX_FILE, MAX_PROCESSES, MAX_TEXT, MAX_IMAGES = 4 * 2**30, 50_000_000, 64, 100_000, 8
MAX_ROWS = 1000


def main() -> None:
    import resource

    limits = {resource.RLIMIT_AS: MAX_MEMORY, resource.RLIMIT_FSIZE: MAX_FILE, resource.RLIMIT_NPROC: MAX_PROCESSES}
    for kind, most in limits.items():
        resource.setrlimit(kind, (most, most))
    import matplotlib.pyplot as plt
    import pandas as pd

    # By default, a table is printed without its middle, and 2500000.12 as 2.500000e+06.
    pd.set_option("display.max_columns", None, "display.width", 1000, "display.float_format", "{:.12g}".format)
    pd.set_option("display.max_rows", MAX_ROWS, "display.max_colwidth", None)
    report = os.fdopen(os.dup(1), "w")
    os.dup2(2, 1)  # What a library writes straight to the output is not to spoil the report.
    code, variables = pickle.load(sys.stdin.buffer)
    names: dict[str, Any] = {"pd": pd, "plt": plt, **variables}
    printed, error, images = io.StringIO(), "", []
    try:
        with redirect_stdout(printed), suppress(SystemExit):
            tree = ast.parse(code)
            last = tree.body.pop() if tree.body and isinstance(tree.body[-1], ast.Expr) else None
            exec(compile(tree, "code", "exec"), names)
            value = eval(ast.unparse(last), names) if last else None
            if value is not None and not (plt.get_fignums() and _is_drawing(value)):
                print(value)
        for number in plt.get_fignums()[:MAX_IMAGES]:
            plt.figure(number).savefig(image := io.BytesIO(), format="png", bbox_inches="tight")
            images.append(base64.b64encode(image.getvalue()).decode())
        if not images:  # They were saved and closed.
            saved = sorted(Path().glob("*.png"))[:MAX_IMAGES]
            images = [base64.b64encode(path.read_bytes()).decode() for path in saved]
    except Exception as failure:
        error = f"{type(failure).__name__}: {failure}"[:400]
    if len(text := printed.getvalue().rstrip()) > MAX_TEXT:
        text = text[:MAX_TEXT] + "\n… and more"
    with report:
        json.dump({"text": text, "error": error, "images": images}, report)


def _is_drawing(value: Any) -> bool:
    """What a call that plots returns: an artist, or a collection that holds some."""
    is_collection = isinstance(value, list | tuple) or type(value).__name__ == "ndarray"
    return type(value).__module__.startswith("matplotlib") or (is_collection and any(map(_is_drawing, value)))


if __name__ == "__main__":
    main()

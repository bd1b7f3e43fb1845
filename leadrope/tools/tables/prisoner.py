"""The program inside the jail. It is given as text, and can import nothing of leadrope."""

import ast
import base64
import io
import json
import pickle
import sys
from contextlib import redirect_stdout, suppress
from typing import Any

MAX_MEMORY, MAX_FILE, MAX_PROCESSES, MAX_TEXT, MAX_IMAGES = 4 * 2**30, 50_000_000, 64, 100_000, 8


def main() -> None:
    import resource

    limits = {resource.RLIMIT_AS: MAX_MEMORY, resource.RLIMIT_FSIZE: MAX_FILE, resource.RLIMIT_NPROC: MAX_PROCESSES}
    for kind, most in limits.items():
        resource.setrlimit(kind, (most, most))
    import matplotlib.pyplot as plt
    import pandas as pd

    code, variables = pickle.load(sys.stdin.buffer)
    names: dict[str, Any] = {"pd": pd, "plt": plt, **variables}
    printed, error, images = io.StringIO(), "", []
    try:
        with redirect_stdout(printed), suppress(SystemExit):
            tree = ast.parse(code)
            last = tree.body.pop() if tree.body and isinstance(tree.body[-1], ast.Expr) else None
            exec(compile(tree, "code", "exec"), names)
            value = eval(ast.unparse(last), names) if last else None
            if value is not None and not plt.get_fignums():
                print(value)
        for number in plt.get_fignums()[:MAX_IMAGES]:
            plt.figure(number).savefig(image := io.BytesIO(), format="png", bbox_inches="tight")
            images.append(base64.b64encode(image.getvalue()).decode())
    except Exception as failure:
        error = f"{type(failure).__name__}: {failure}"[:400]
    json.dump({"text": printed.getvalue()[:MAX_TEXT].rstrip(), "error": error, "images": images}, sys.stdout)


if __name__ == "__main__":
    main()

"""Write each lab with its worked solutions filled in, as NAME_solved.ipynb beside the lab.

An answer's cell starts with a line such as "# Exercise 3", and so does its solution in this folder.
"""

import json
import re
from pathlib import Path

HERE = Path(__file__).parent


def labs():
    return [HERE.parent / f"{path.stem}.ipynb" for path in sorted(HERE.glob("[0-9]*.py"))]


def solutions(lab):
    """The code of each solution, by its first line."""
    text = (HERE / f"{lab.stem}.py").read_text("utf-8")
    _, *parts = re.split(r"^(?=# Exercise \d+$)", text, flags=re.MULTILINE)
    return {part.splitlines()[0]: part.strip() for part in parts}


def solved(lab):
    """The notebook, with each answer's cell replaced by its solution."""
    notebook, worked = json.loads(lab.read_text("utf-8")), solutions(lab)
    for cell in notebook["cells"]:
        first_line = "".join(cell["source"]).partition("\n")[0]
        cell["source"] = worked.get(first_line, cell["source"])
    return notebook


if __name__ == "__main__":
    for lab in labs():
        copy = lab.with_stem(f"{lab.stem}_solved")
        copy.write_text(json.dumps(solved(lab), indent=1), "utf-8")
        print(f"Wrote {copy}")

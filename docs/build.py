"""Build the manual and the executed lessons as a static site, in ``site/``."""

import re
import shutil
import sys
import tempfile
from pathlib import Path

from sphinx.cmd.build import build_main

from me314.handout import copy_course

DOCS = Path(__file__).resolve().parent

if __name__ == "__main__":
    # The pages keep their places relative to one another, so links work here and in the repository.
    with tempfile.TemporaryDirectory() as folder:
        source, site = Path(folder, "source"), DOCS.parent / "site"
        copy_course(source)  # the students' copies: the site holds no solution
        for notebook in source.rglob("*.ipynb"):  # only Jupyter's anchors keep their case
            text = notebook.read_text(encoding="utf-8")
            notebook.write_text(
                re.sub(r"#[\w-]+\)", lambda x: x[0].lower(), text), encoding="utf-8"
            )
        shutil.copytree(DOCS, source / "docs")
        shutil.copy(DOCS.parent / "README.md", source)
        shutil.move(source / "docs" / "index.rst", source)
        shutil.rmtree(site, ignore_errors=True)
        options = ["-c", str(DOCS), "-d", str(Path(folder, "doctrees")), "-W", "--keep-going", "-q"]
        status = build_main([*options, str(source), str(Path(folder, "html"))])
        shutil.move(Path(folder, "html"), site)
    print("The site has faults; see above." if status else f"Open {site / 'index.html'}")
    sys.exit(status)

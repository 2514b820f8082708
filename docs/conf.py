"""Sphinx's settings for the site. ``build.py`` uses them."""

import re
from html import escape

from docutils import nodes
from sphinx import addnodes

project = html_title = "me314"
extensions = ["myst_nb", "sphinx.ext.autodoc"]
html_theme = "furo"
html_show_copyright = html_copy_source = False
mathjax_path = "mathjax/tex-chtml-full.js"  # build.py puts it there

autodoc_member_order = "bysource"
autodoc_typehints = "none"
myst_enable_extensions = ["amsmath", "dollarmath"]
myst_dmath_double_inline = True
myst_heading_anchors = 3

nb_execution_mode = "force"
nb_execution_excludepatterns = ["**/assignments/*/*.ipynb"]
nb_execution_timeout = 300
nb_execution_raise_on_error = True
nb_merge_streams = True
nb_render_markdown_format = "myst"  # Plain CommonMark would not set an output's mathematics.
# A site has no kernel, so it shows the picture that is saved beside each set of sliders.
nb_mime_priority_overrides = [("html", "application/vnd.jupyter.widget-view+json", None)]
nb_ipywidgets_js: dict[str, dict] = {}
exclude_patterns = ["README.md"]  # the front page includes it

#: What a reader may search for in other words than a page's own.
TASKS = {"docs/simulation": ["add a contact"], "docs/authoring": ["write an assignment"]}
DRAWING = re.compile(r"!\[(.*)\]\((data:image/svg\+xml;base64,[\w+/=]+)\)")


def speak_of_no_kernel(app, doctree):
    """Sliders ask to have their cell run, which a reader of the site cannot do."""
    for block in list(doctree.findall(nodes.literal_block)):
        if block.astext().startswith("Run this cell"):
            block.replace_self(nodes.paragraph(text="In a notebook, this picture has sliders."))


def show_drawings(app, doctree):
    """A practice problem holds its drawing as SVG data, which Markdown leaves as text."""
    for paragraph in list(doctree.findall(nodes.paragraph)):
        if drawing := DRAWING.fullmatch(paragraph.astext()):
            image = f'<p><img alt="{escape(drawing[1])}" src="{drawing[2]}"></p>'
            paragraph.replace_self(nodes.raw(text=image, format="html"))


def index_tasks(app, doctree):
    """Give a page index entries, which a search ranks above words in the text."""
    title = next(doctree.findall(nodes.section), None)
    if tasks := TASKS.get(app.env.docname):
        entries = [("single", task, title["ids"][0], "main", None) for task in tasks]
        title.append(addnodes.index(entries=entries))


def setup(app):
    app.connect("doctree-read", speak_of_no_kernel)
    app.connect("doctree-read", show_drawings)
    app.connect("doctree-read", index_tasks, priority=100)

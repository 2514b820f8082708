"""Sphinx's settings for the site. ``build.py`` uses them."""

project = html_title = "me314"
extensions = ["myst_nb", "sphinx.ext.autodoc"]
html_theme = "furo"
html_show_copyright = html_copy_source = False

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
# A site has no kernel, so it shows the picture that is saved beside each set of sliders.
nb_mime_priority_overrides = [("html", "application/vnd.jupyter.widget-view+json", None)]
nb_ipywidgets_js: dict[str, dict] = {}
exclude_patterns = ["README.md"]  # the front page includes it

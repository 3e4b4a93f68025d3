"""Sphinx's settings. The source folder is the repository's root, so a link is the same here and on GitHub."""

import sys
from pathlib import Path

from harness.version import VERSION

sys.path.insert(0, str(Path(__file__).parent / "_site"))

project = "holdout-harness"
release = VERSION

extensions = ["myst_parser", "sphinx.ext.autodoc", "api_reference", "command_reference"]
root_doc = "docs/index"
include_patterns = ["*.md", "docs/**.md", "fixtures_public/*.md", "tests/vectors/**.md"]
exclude_patterns = [".*", "dist"]

# GitHub's anchors for headings. With --fail-on-warning, a link to a missing file or anchor fails the build.
myst_heading_anchors = 4
highlight_language = "none"
smartquotes = False  # It would turn the two hyphens of an option into a dash.

default_role = "code"  # Docstrings put code in single backticks.
autodoc_default_options = {"members": True, "undoc-members": True, "exclude-members": "model_config"}
autodoc_member_order = "bysource"
autodoc_preserve_defaults = True
python_maximum_signature_line_length = 80
python_use_unqualified_type_names = True
toc_object_entries_show_parents = "hide"

html_theme = "furo"
html_title = project
html_static_path = ["_site/style.css"]
html_css_files = ["style.css"]
html_extra_path = ["_site/root"]
html_copy_source = False
html_show_copyright = False

"""Sphinx's configuration for the study's site and for reports."""

project = "aqlib"
extensions = ["myst_nb", "sphinx.ext.autodoc", "sphinx.ext.napoleon"]
exclude_patterns = ["_extra"]
smartquotes = False
suppress_warnings = ["myst.header", "myst.xref_missing", "misc.highlighting_failure"]
default_role = "code"

html_theme = "furo"
html_extra_path = ["_extra"]
html_static_path = ["_static"]
html_css_files = ["site.css"]
html_copy_source = False
html_show_copyright = False
html_use_index = False

nb_execution_mode = "off"
nb_render_markdown_format = "myst"
nb_code_prompt_show = "Show the code"
nb_code_prompt_hide = "Hide the code"
myst_heading_anchors = 3
myst_enable_extensions = ["deflist"]

autodoc_mock_imports = ["aqlib.models.backend"]  # importing TensorFlow takes seconds
autodoc_member_order = "bysource"
autodoc_preserve_defaults = True
autodoc_typehints = "none"
napoleon_use_rtype = False
toc_object_entries_show_parents = "hide"

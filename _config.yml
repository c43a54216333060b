title: opsbook
author: the opsbook developers
copyright: "2026"
only_build_toc_files: false

execute:
  execute_notebooks: force
  raise_on_error: true
  show_tb: true
  stderr_output: error
  timeout: 300

html:
  use_multitoc_numbering: false
  extra_footer: Modelled from source, not checked on a device. Not affiliated with Huawei.

sphinx:
  recursive_update: true
  config:
    # Jupyter Book's own list, less sphinx_thebe, which logs a console error on every page.
    extensions:
      - sphinx_togglebutton
      - sphinx_copybutton
      - myst_nb
      - jupyter_book
      - sphinx_comments
      - sphinx_external_toc
      - sphinx_design
      - sphinx_book_theme
      - sphinx.ext.autodoc
      - sphinx.ext.napoleon
      - opsbook.site.extension
      - opsbook.site.running
      - opsbook.site.editions
    # Without this, Sphinx finds and runs the notebooks in .venv.
    include_patterns: ["book/**"]
    html_context: { default_mode: auto }
    html_theme_options: { navbar_persistent: [] }  # or the search box appears twice
    myst_heading_anchors: 3
    autodoc_typehints: none
    autodoc_member_order: bysource
    add_module_names: false
    napoleon_use_ivar: true
    napoleon_attr_annotations: false
    toc_object_entries: false
    nb_merge_streams: true
    nb_render_markdown_format: myst
    # A panel is a form on the site, so the page needs neither require.js nor the widget manager.
    nb_mime_priority_overrides: [[html, application/vnd.jupyter.widget-view+json, null]]
    nb_ipywidgets_js: {}

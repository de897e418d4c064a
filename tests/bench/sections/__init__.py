"""One module for each section of the page. It has a docstring and `run(bench) -> Markdown`."""

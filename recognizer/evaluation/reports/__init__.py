"""An evaluation as text, as a page and as a table."""

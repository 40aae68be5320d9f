"""Recordings and results as HTML: one self-contained page, and the views that Jupyter shows."""

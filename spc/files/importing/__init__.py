"""Recordings from other programs' arrays and files."""

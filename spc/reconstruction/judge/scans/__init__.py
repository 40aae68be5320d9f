"""Scans. Each reading is one pixel, so a fault shows only in how neighbouring lines fit together."""

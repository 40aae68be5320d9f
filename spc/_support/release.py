"""The release, as the package, recordings and results name it."""

VERSION = "0.3.0"

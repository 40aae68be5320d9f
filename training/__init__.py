"""The code that makes and scores the weights of the `learned` decoder. See README.md."""

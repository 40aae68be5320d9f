"""Decoders: functions from `Measurements` to a `Result`."""

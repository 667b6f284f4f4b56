"""Benchmark results from before and after an upgrade: reading, pairing and the gate."""

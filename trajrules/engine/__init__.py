"""Checked assertions, compiled to a program that grades a run. Pure: no I/O."""

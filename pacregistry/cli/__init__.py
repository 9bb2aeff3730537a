"""The command line. Commands import the mathematics only when they run, so that --help is quick."""

from pacregistry.cli.app import main

__all__ = ["main"]

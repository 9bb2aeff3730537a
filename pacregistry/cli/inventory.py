"""`pacregistry list`, `show` and `plugins`: what is registered, and what a bound declares."""

import pacregistry
from pacregistry.cli.choosing import BoundOptions, Name
from pacregistry.cli.options import Output, PluginFiles, load_plugins


def list_bounds(*, plugin: PluginFiles = None, out: Output) -> None:
    """The registered bounds of every kind, and whether each is valid."""
    from pacregistry.bounds.registry.lookup import every_bound
    from pacregistry.reports.declarations import bound_list_table

    out.check_paths(*plugin or [])
    load_plugins(plugin)
    out.write(bound_list_table(every_bound()))


def show(*, name: Name = None, selection: BoundOptions, out: Output) -> None:
    """A bound's formulas, parameters, source and validity."""
    from pacregistry.reports.declarations import bound_table

    out.check_paths(*selection.files)
    out.write(bound_table(selection.one(name)))


def plugins(*, plugin: PluginFiles = None, out: Output) -> None:
    """The plugins, what each provides, and why any failed."""
    from pacregistry.reports.declarations import plugin_table

    out.check_paths(*plugin or [])
    load_plugins(plugin)
    out.write(plugin_table(pacregistry.plugins()))

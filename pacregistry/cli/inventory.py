"""pacregistry list, show and plugins"""

import pacregistry
from pacregistry.cli.choosing import Name, Selection
from pacregistry.cli.options import Output, PluginFiles


def _load(files: PluginFiles, out: Output) -> None:
    out.protect(*files or [])
    for path in files or []:
        pacregistry.load_plugin(path)


def list_bounds(*, plugin: PluginFiles = None, out: Output) -> None:
    """The registered bounds of every kind, and whether each is valid."""
    from pacregistry.bounds.registry.lookup import every_bound
    from pacregistry.reports.declarations import listing

    _load(plugin, out)
    out.write(listing(every_bound()))


def show(*, name: Name = None, selection: Selection, out: Output) -> None:
    """A bound's formulas, parameters, source and validity."""
    from pacregistry.reports.declarations import description

    out.protect(*selection.files)
    out.write(description(selection.one(name)))


def plugins(*, plugin: PluginFiles = None, out: Output) -> None:
    """The plugins, what each provides, and why any failed."""
    from pacregistry.reports.declarations import plugin_table

    _load(plugin, out)
    out.write(plugin_table(pacregistry.plugins()))

"""Loads the folders of YAML files that hold the signatures and the tips."""

from importlib.resources import files

from medic.model.base import Json


def items_in(package: str, folder: str) -> list[Json]:
    """Each file is a list. They are joined in the order of their names."""
    import ryaml  # PyYAML takes five times as long, even with its C parser.

    paths = sorted(files(package).joinpath(folder).iterdir(), key=lambda path: path.name)
    texts = (path.read_text("utf-8") for path in paths if path.name.endswith(".yaml"))
    return [item for text in texts for item in ryaml.loads(text)]

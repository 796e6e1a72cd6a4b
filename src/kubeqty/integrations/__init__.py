"""One module per framework. Import the one you need; none imports the framework itself."""

__all__: list[str] = []

"""The `hf-ted` command.

It stands outside the package because `import hf_ted` registers the models, which costs seconds of importing torch.
The package puts that off when it finds this module loaded, and the commands that need a model register it themselves.
"""


def main() -> int:
    from hf_ted.cli.main import main as run

    return run()

"""``python -m me314`` is the ``me314`` command."""

if __name__ == "__main__":
    from me314.cli import app

    app(prog_name="me314")

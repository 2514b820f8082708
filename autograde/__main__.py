"""``python -m autograde`` is ``me314-grade``."""

if __name__ == "__main__":
    from autograde.cli import app

    app(prog_name="me314-grade")

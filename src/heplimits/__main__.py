"""``python -m heplimits`` is the ``heplimits`` command."""

from heplimits.cli.main import main

main()

import sys

from .cli import main

sys.exit(main(default_python=sys.executable))

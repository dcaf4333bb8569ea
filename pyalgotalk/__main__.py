"""`python -m pyalgotalk`."""

import sys

from pyalgotalk.cli import script

if __name__ == "__main__":
    sys.exit(script())

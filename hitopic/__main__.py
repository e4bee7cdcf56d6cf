"""`python -m hitopic` is the command `hitopic`."""

import sys

from hitopic._command import main

if __name__ == "__main__":
    sys.exit(main())

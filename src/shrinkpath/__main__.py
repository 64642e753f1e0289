"""`python -m shrinkpath`."""

from shrinkpath.cli import main

if __name__ == "__main__":
    main()

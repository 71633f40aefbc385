"""`python train.py +experiment=lombard_matched` is `lombard train +experiment=lombard_matched`."""

import sys

from lombard.cli.main import main

if __name__ == "__main__":
    main(["train", *sys.argv[1:]])

"""python3 -m soak SECONDS"""

import argparse
import sys

from .run import soak

parser = argparse.ArgumentParser(prog="soak")
parser.add_argument("seconds", type=float, help="it takes at least a minute")
faults = soak(parser.parse_args().seconds)
print(*(f"FAILED: {fault}" for fault in faults) if faults else ["The soak passed."], sep="\n")
sys.exit(bool(faults))

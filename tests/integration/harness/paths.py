"""Where things lie in the checkout."""

import os
from pathlib import Path

CHECKOUT = Path(__file__).resolve().parents[3]
BINARY = Path(os.environ.get("BELLJAR_BINARY", CHECKOUT / "build/src/belljar")).resolve()
PROBES = Path(__file__).resolve().with_name("probes")

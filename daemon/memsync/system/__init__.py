"""What memsync asks of the operating system: durable files, locks and git."""

import sys

IS_MAC = sys.platform == "darwin"  # here, since `platform.py` is too slow to import for a hook

"""Print the requirement that keeps the numpy which a ROS distribution's messages are built for.

Left to itself, pip may replace numpy 1 with numpy 2 for another library's sake. An older numpy 1
than our libraries can use is raised to the last one, which has the same binary interface.
"""

import numpy as np

LAST_NUMPY_1 = "1.26.4"


def requirement(version: str) -> str:
    """What to ask pip for, where numpy's `version` is installed."""
    return f"numpy=={LAST_NUMPY_1 if version.startswith('1.') else version}"


if __name__ == "__main__":
    print(requirement(np.__version__))

"""Where runs, caches and downloaded models are kept."""

import os
from pathlib import Path


def home_folder() -> Path:
    """`RLM_HOME`, or else the user's data folder."""
    if named := os.environ.get("RLM_HOME"):
        return Path(named).expanduser()
    from platformdirs import user_data_path

    return user_data_path("rlm")

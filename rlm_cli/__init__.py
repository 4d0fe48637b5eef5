"""The `rlm` command: options and rendering. The engine's logic lives in `rlm_core`."""

"""Quantization studies: `sweep` and `optimize`. See docs/studies.md."""

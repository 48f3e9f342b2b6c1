"""Bit-accurate fixed-point training of sensor networks that send one bit each."""

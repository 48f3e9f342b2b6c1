"""Boards: their files, and building, flashing, emulating and measuring programs for them."""

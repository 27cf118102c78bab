"""Replies, as programs, terminals and notebooks get them."""

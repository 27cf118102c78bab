"""Inputs and training examples, from lists, DataFrames and files."""

"""Graphs in k2's conventions, and exact search through them. Imports nothing of the project."""

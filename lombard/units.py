"""Aliases that say what a number measures."""

Seconds = float
Hertz = float
Decibels = float

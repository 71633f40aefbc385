"""How will a recogniser do in real noise and rooms, and how far can a simulation be trusted?"""

__version__ = "0.1.0"

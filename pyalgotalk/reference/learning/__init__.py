"""Reinforcement learning in cheap talk, one period at a time.

Equation numbers refer to Calvano, Possnig and Tolvanen (2024).
"""

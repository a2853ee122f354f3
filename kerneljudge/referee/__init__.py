"""The referee: draws the inputs, knows the answers, holds the clock and decides. It never believes the player.

It runs the problem's code, so it is sandboxed too. One referee judges one case.
"""

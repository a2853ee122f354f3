"""The referee draws the inputs, knows the right outputs, holds the clock and decides. It never trusts the player.

It runs the problem's code, so it is sandboxed too. One referee judges one case.
"""

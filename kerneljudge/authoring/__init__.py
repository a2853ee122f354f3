"""For organizers: scaffolding, checking and importing problems. It runs a problem's code only through the supervisor.

`scaffold` needs the base install alone. `check`, `shrinking` and `importers` need the engine.
"""

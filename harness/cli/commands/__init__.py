"""The commands, by subject. A function's docstring is its help.

`--help` loads every module here, so each imports the library only inside its functions.
"""

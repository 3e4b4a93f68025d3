"""The commands, by subject. A function's docstring is its help.

Every module here loads for every command, so each imports the library only inside its functions.
"""

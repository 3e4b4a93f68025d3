"""One function for each command: these join the packages, which do not know the whole story."""

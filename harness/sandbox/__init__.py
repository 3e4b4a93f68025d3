"""Running an image in a container, as a byte stream. It knows nothing of fixtures."""

"""An image or a local command as a byte stream. It knows nothing of fixtures."""

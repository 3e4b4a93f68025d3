from support.image_fixtures import make_image, starter_image, tag  # noqa: F401

from support.chat import asker, asker_folder, endpoint, scripted_model  # noqa: F401
from support.image_fixtures import tag  # noqa: F401

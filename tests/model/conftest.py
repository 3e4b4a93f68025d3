from support.chat import asker, asker_folder, endpoint, scripted_model  # noqa: F401

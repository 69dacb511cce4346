"""The web editor and the voting page. Like the command line, they only show what the API does.

The page owns every setting, and each picture or download has an address that names all that it
depends on. The server holds photos and caches, but nothing that decides what a request means.
"""

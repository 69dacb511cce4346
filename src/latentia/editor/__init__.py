"""The web editor and the voting page. Like the command line, they only show what workflows do."""

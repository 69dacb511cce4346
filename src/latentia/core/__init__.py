"""The types, errors and settings that everything shares."""

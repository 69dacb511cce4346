"""`latentia findings`: how a generator's codes relate to its images."""

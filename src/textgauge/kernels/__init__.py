"""Counting loops: a batch of strings in, an array of counts out. Each is native, with a Python twin."""

"""Tables as people save them, read into clean, typed columns."""

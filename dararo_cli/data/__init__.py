"""Users' files, remote data sets and synthetic rows, as labelled rows and their numeric encoding."""

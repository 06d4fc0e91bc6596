"""The cone models, written as the paper writes them. They share no algebra with the native solver, and so check it."""

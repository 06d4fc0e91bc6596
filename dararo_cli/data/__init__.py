"""Read, fetch, encode, synthesise and corrupt data."""

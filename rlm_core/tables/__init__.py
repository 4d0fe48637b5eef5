"""The tables and logs of a context, queried with SQL."""

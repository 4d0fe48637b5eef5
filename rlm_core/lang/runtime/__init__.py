"""What a running script works with: values, operators, limits and the tables of built-ins."""

"""What both packages stand on: assumptions, errors and the tools for compiled code."""

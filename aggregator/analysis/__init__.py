"""What the counts mean: usual levels, rising terms, trends and links with prices."""

"""This package has what every layer uses: errors, limits, text, addresses and secrets."""

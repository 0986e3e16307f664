"""Semantic link: only its calls that list and resolve items."""

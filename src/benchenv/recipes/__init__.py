"""Render cells as recipes, and write them as a tree."""

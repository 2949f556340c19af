"""The record: everything that one campaign did and saw, and the verdict that follows from it."""
